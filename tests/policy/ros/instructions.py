"""Instructions that YAML would cut, retype or refuse."""

AWKWARD = [
    "Head to gate #3 and stop",
    "First: the tower. Then: the dome",
    '"Red" is the tower\'s colour',
    "no",
    "12:30",
    "123E5",
    "Vole jusqu'à la tour dorée, près de l'église",
    "Fly to the tower.\nThen stop: $(env HOME) {here} a:=b",
]
