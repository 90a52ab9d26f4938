# Model-labelled, from top and oblique views of yyx626/cesium-demo.
- phrase: tall pagoda
  outline: [[-12, 32], [16, 32], [16, 4], [-12, 4]]
- phrase: round garden
  outline: [[-73, 31], [-64, 40], [-48, 40], [-36, 27], [-36, 9], [-48, -4], [-64, -4], [-73, 7]]
- phrase: long green pond
  outline: [[-49, 193], [-22, 193], [-22, 222], [30, 222], [30, 193], [56, 193], [56, 173], [-49, 173]]
- phrase: vacant dirt lot
  outline: [[-143, -6], [-99, -6], [-99, -56], [-155, -49]]
- phrase: shed with the white roof
  outline: [[-72, 107], [-54, 107], [-54, 96], [-72, 96]]
- phrase: building with the blue stripe on its roof
  outline: [[51, -103], [82, -103], [82, -154], [51, -154]]
- phrase: white courtyard surrounded by temple halls
  outline: [[-11, 105], [16, 105], [16, 80], [-11, 80]]
- {phrase: football pitch, absent: true}
- {phrase: swimming pool, absent: true}
- {phrase: tower crane, absent: true}
- {phrase: yellow warehouse, absent: true}
- {phrase: bridge, absent: true}
- {phrase: solar panels, absent: true}
