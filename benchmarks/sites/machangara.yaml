# Model-labelled, from top and oblique views of faustoaguanor/MESH_CESIUM_MACHANGARA.
- phrase: pink circus tent
  outline: [[7, -10], [23, -10], [35, -22], [35, -38], [23, -50], [7, -50], [-6, -38], [-6, -22]]
- phrase: football pitch
  outline: [[-176, 50], [-162, 61], [-145, 38], [-160, 26]]
- phrase: red and blue basketball court
  outline: [[-53, -96], [-43, -89], [-27, -108], [-38, -116]]
- phrase: warehouse with the blue roof
  outline: [[49, 172], [65, 162], [59, 152], [41, 161]]
- phrase: huge dark tree near the circus tent
  outline: [[71, 47], [86, 51], [93, 40], [89, 26], [72, 26], [66, 37]]
- phrase: big white warehouse next to the orange roofs
  outline: [[114, 99], [133, 106], [148, 69], [126, 60]]
- phrase: skate park
  outline: [[-140, -3], [-123, 0], [-120, -22], [-132, -23], [-142, -15]]
- phrase: yellow sports court
  outline: [[-218, 16], [-205, 21], [-200, 4], [-214, 0]]
- {phrase: cathedral, absent: true}
- {phrase: lake, absent: true}
- {phrase: wind turbine, absent: true}
- {phrase: water tower, absent: true}
- {phrase: railway station, absent: true}
- {phrase: lighthouse, absent: true}
