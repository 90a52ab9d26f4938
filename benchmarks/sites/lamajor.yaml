# Model-labelled, from top and oblique views of plmlp/La-Major.
- phrase: cathedral
  outline: [[-185, -99], [-174, -99], [-166, -130], [-162, -144], [-166, -180], [-180, -184], [-186, -231], [-191, -245], [-226, -238], [-225, -220], [-219, -212], [-213, -176], [-223, -170], [-212, -132], [-202, -130], [-187, -114]]
- phrase: biggest dome of the cathedral
  outline: [[-198, -160], [-189, -160], [-184, -166], [-184, -175], [-190, -179], [-199, -178], [-203, -172], [-202, -165]]
- phrase: twin bell towers
  outline: [[-223, -226], [-191, -231], [-192, -242], [-225, -237]]
- phrase: green football court
  outline: [[-137, -98], [-126, -100], [-131, -126], [-142, -124]]
- phrase: courtyard full of trees
  outline: [[-99, -112], [-66, -118], [-75, -151], [-104, -147]]
- phrase: long apartment block with the flat grey roof
  outline: [[-40, -125], [-27, -127], [-42, -188], [-56, -185]]
- phrase: small old stone church
  outline: [[-165, -194], [-141, -199], [-145, -224], [-151, -234], [-174, -228]]
- phrase: big stone staircase
  outline: [[-251, -130], [-241, -131], [-253, -181], [-262, -180]]
- {phrase: yellow warehouse, absent: true}
- {phrase: swimming pool, absent: true}
- {phrase: wind turbine, absent: true}
- {phrase: circus tent, absent: true}
- {phrase: tower crane, absent: true}
- {phrase: lake, absent: true}
