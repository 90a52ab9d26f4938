# Model-labelled, from top and oblique views of oodavy41/ThreeCross.
- phrase: yellow warehouse
  outline: [[-259, 100], [-197, 135], [-149, 32], [-206, 3]]
- phrase: football pitch
  outline: [[-44, 142], [-10, 162], [19, 109], [-16, 90]]
- phrase: blue sports courts
  outline: [[48, 186], [63, 192], [94, 132], [77, 124]]
- phrase: white mast
  outline: [[-82.5, 35.8]]
- phrase: crossroads
  outline: [[-54, 53], [-15, 74], [8, 32], [-30, 10]]
- phrase: large hall with the dark roof
  outline: [[135, 85], [279, 161], [318, 82], [180, 6]]
- phrase: petrol station with the red roof
  outline: [[36, 40], [63, 53], [74, 32], [46, 19]]
- phrase: white building with the bright blue roof
  outline: [[54, 1], [75, 13], [85, -1], [104, 12], [112, -1], [72, -27]]
- phrase: car park next to the football pitch
  outline: [[11, 166], [44, 180], [72, 122], [43, 108]]
- phrase: big grey factory with the light blue roof
  outline: [[-193, -95], [-140, -76], [-99, -155], [-146, -180]]
- phrase: bare dirt field beside the yellow warehouse
  outline: [[-197, 147], [-130, 190], [-60, 68], [-66, 48], [-125, 19]]
- {phrase: church, absent: true}
- {phrase: wind turbine, absent: true}
- {phrase: lake, absent: true}
- {phrase: water tower, absent: true}
- {phrase: red barn, absent: true}
- {phrase: railway station, absent: true}
