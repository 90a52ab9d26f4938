# Model-labelled, from top and oblique views of weiya-hu/out3d.
- phrase: big blue shed
  outline: [[52, 6], [76, 6], [76, -7], [65, -8], [65, -18], [52, -18]]
- phrase: slope with the concrete grid
  outline: [[-116, 62], [-70, 66], [-23, 75], [0, 66], [18, 42], [-72, 34], [-75, 48], [-116, 56]]
- phrase: tunnel entrance next to the big blue shed
  outline: [[88, 26], [94, 26], [94, 5], [88, 5]]
- phrase: big old farmhouse with the dark roof
  outline: [[-17, -64], [17, -59], [21, -80], [10, -82], [10, -87], [-6, -87], [-16, -82]]
- phrase: pink-roofed huts around a yard
  outline: [[44, 100], [56, 100], [65, 84], [63, 62], [40, 66], [40, 85]]
- {phrase: tennis court, absent: true}
- {phrase: church, absent: true}
- {phrase: lake, absent: true}
- {phrase: white mast, absent: true}
- {phrase: car park, absent: true}
- {phrase: apartment block, absent: true}
