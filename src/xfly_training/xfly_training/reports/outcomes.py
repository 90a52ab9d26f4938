"""How a report names and colours the outcomes of `metrics.score`."""

OUTCOMES = {  # each with its title, meaning and colour
    "success_stop": ("Stopped inside", "the goal region", "#5b9bd5"),
    "success_no_stop": ("Ended inside", "without stopping", "#b9d7f0"),
    "navigation": ("Navigation", "failed: no decision would have been inside", "#d9693a"),
    "early": ("Early", "STOP, before it arrived", "#f29e4c"),
    "late": ("Late", "STOP, after it had passed", "#f8cf8f"),
    "no_stop": ("Never stopped", "though it had arrived", "#c9a794"),
}
