"""The cells and channels of a landmark map. An export reads this without torch."""

SIDE = 28  # cells
# The channels of a cell. A prepared frame has the first two groups, and the backbone adds the rest.
LENS = slice(0, 3)  # half the frame's width and height one metre ahead, and its pitch in radians
COLOUR = slice(3, 6)  # from 0 to 1
MATCH = 6  # the chance that it shows the thing named
SKY = 7  # the chance that it is open sky
CHANNELS = 8
