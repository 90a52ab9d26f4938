"""The sketch world, in which `open` learns: boxes on a slope, drawn not as pixels but as landmark maps.

A frozen model's maps of real places are noisy, and hold decoys. This world imitates those faults, and no
appearance, so a policy that learns here has nothing of a place to overfit to, and needs no backbone to train.
"""
