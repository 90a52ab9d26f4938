"""The English of instructions, in the notation of `grammar`. `instructions` sets the features.

"Left", "right", "up" and "down" are only ever used of a leg's own turn and climb.
"""

# Legs are chained into a route. Only two-leg routes are told out of order: a third would be unclear.
ROUTES = {
    "instruction": "{instruction_$style}",
    "instruction_terse": "{route_$length}",
    "instruction_plain": "7* {route_$length} | {request}",
    "instruction_wordy": "3* {route_$length} | 2* {request}",
    "request": "{asking} {command} {after_$rest}",
    "asking": """4* please | now | ok, | drone, | from here, | from where you are, | I want you to
        | I need you to | can you | could you please | I would like you to | your task is to
        | here is the route: | let's
        | ~ kindly | ~ the mission is to""",
    "route_one": "{leg} {ending_$style}",
    "route_two": "12* {first} {legs} | {reversed} {ending_plain}",
    "route_many": "{first} {legs}",
    "first": "12* | 2* first | 2* first, | to start, | to begin, | ~ | ~ initially, | ~ for a start,",
    "legs": "{legs_$rest}",
    "legs_last": "{leg} {ending_$style}",
    "legs_more": "{chain_$move}",
    "chain_ahead": """10* {chain}
        | [at | when you reach | after you reach | once you get to] {landmark}, {+legs} | {corner_$next}""",
    "chain_turning": "15* {chain} | {turn} and [after you reach | once you get to] {landmark}, {+legs}",
    "chain_climbing": "{chain}",
    "chain_both": "{chain}",
    "chain": "{leg} {link_$style} {+legs}",
    "corner_other": "{chain}",
    "corner_turning": "{+turn} at {landmark} {and} {+travel} {+after_$rest}",
    "after_last": "{ending_$style}",
    "after_more": "{link_$style} {+legs}",
    "reversed": """2* {+leg}, but first {leg}
        | {+leg}. [before that | but before that | before you do that], {leg} | before you {+command}, {leg}
        | after you {command}, {+leg} | {+leg} after you {command}
        | ~ {+leg}, but only once you {command}""",
    "link_terse": """4*, | 4*, then | 2* then | 2*. | ; | 2* and then | , next
        | ~, afterwards | ~. following this,""",
    "link_plain": "4* {then} | {arrived} | {+closing_$rest}",
    "link_wordy": "2* {then} | 3* {arrived} | {+closing_$rest}",
    "then": """6*, then | 3*. then | 2*. then, | 2*, and then | 2* and then | 2*. next, | 2*. after that,
        | 2*. | ; then | ; | , after that | . now | . afterward, | , and from there | . from there,
        | , and next
        | ~. subsequently, | ~, whereupon you | ~. following this, | ~, and thereafter""",
    "arrived": """. when you get there, | . once there, | . after you reach it, | . when you reach it,
        | . once you are in front of it, | . at that building, | . after reaching it, | . when you are close,
        | , and when you arrive, | . just before you reach it, | . there, | . at that point,
        | ~. upon arrival, | ~. as soon as you have made it there, | ~. having done so,""",
    "closing_more": "{then}",
    "closing_last": """3*. finally, | , and finally | . lastly, | . to finish, | . last of all,
        | ~. to conclude, | ~. for the final stretch,""",
    "ending_terse": "6*. | , stop. | and stop. | . stop. | . stop there.",
    "ending_plain": "5*. | 2* {halt}.",
    "ending_wordy": """2*. | 3* {halt}. | . that is your [destination | goal | target]. | , please.
        | . thanks.""",
    "halt": """4* and stop | 2* and stop there | and stop in front of it | , then stop | and hover there
        | . stop when you get there | , and wait there | and halt | , stopping just short of it
        | . stop near it | and hold your position | , where you should stop
        | ~ and remain there | ~, where the flight ends | ~ and come to rest before it""",
}

# One leg, by what it does before it flies on: nothing, a turn, a climb, or both.
LEGS = {
    "leg": "{leg_$style}",
    "leg_terse": "{terse_$move} | {command} | ~ {command}",
    "leg_plain": "6* {command} | {sighting_$move}",
    "leg_wordy": "3* {command} | 2* {sighting_$move}",
    "terse_ahead": "[3* | to | ahead to | straight to | forward to] {landmark} | {landmark} {where}",
    "terse_turning": "3* {heading} [3* to | toward | ,] {landmark} | {landmark} {where}",
    "terse_climbing": "{height} [3* to | toward | ,] {landmark}",
    "terse_both": """[{heading} [and | ,] {height} | {height} [and | ,] {heading}] to {landmark}
        | {height} to {landmark} {where}""",
    "command": "{command_$move}",
    "command_ahead": "4* {travel} | {seek}",
    "command_turning": """8* {turn} {and} {travel} | 2* {turn} {to} {landmark} | 3* {seek}
        | {turn} [to face | until you see] {landmark} {and} {go_there} | {travel} [by | after] {turning}
        | {go} {heading} {to} {landmark}
        | ~ {turn} so as to {approach} {landmark} | ~ {turn}, which lines you on {landmark}, and {go_there}
        | ~ {turn} {and} {travel} | ~ {seek}""",
    "command_climbing": """5* {climb} {and} {travel} | 3* {climb} {to} {landmark} | {climb} {and} {seek}
        | {travel}, {climbing} [first |] | {travel} {level}
        | ~ {climb} prior to making for {landmark} | ~ {climb} {and} {travel}""",
    "command_both": """5* {turn}, {climb} {and} {travel} | 3* {climb}, {turn} {and} {travel}
        | 3* {turn} and {climb} {to} {landmark} | 2* {climb} {and} {seek} | {climb} and {turn} {to} {landmark}
        | {turn} {and} {travel} {level} | {turn} and {travel}, {climbing} [first |]
        | {climb} while {turning} {and} {travel} | {turn} while {climbing} {and} {travel}
        | ~ {turn} and {climb} prior to making for {landmark}
        | ~ {climb} as well as {turning} {and} {travel}""",
    # The landmark comes first.
    "sighting_ahead": "{sighting} {go_there}",
    "sighting_turning": "{sighting} [3* | turn toward it and | face it and | {turn} and] {go_there}",
    "sighting_climbing": "{sighting} {climb} and {go_there}",
    "sighting_both": "{sighting} [2* {climb} | {turn}, {climb}] and {go_there}",
    "sighting": """[3* you [will | should | can] see | there is | you'll find] {a_landmark} {where} {pause}
        | {where} [is | there is | you will see | stands] {a_landmark} {pause} | {landmark} is {where} {pause}
        | [look for | find | locate | spot] {landmark} {where} {and} | {landmark} {where},
        | ~ {where} you ought to notice {a_landmark} {pause}
        | ~ pick out {landmark}, which lies {where}, and""",
    "pause": "3*. | ; | , so | :",
    "seek": "3* {go} {to} {landmark} [4* | that is | you see] {where} | {approach} {landmark} {where}",
    "travel": "{travel_$rest}",
    "travel_more": """10* {go} [3* | 2* {forward}] {to} {landmark} | 2* {approach} {landmark}
        | 2* {go} {forward} [3* until you [reach | get to | are at] | to reach | as far as] {landmark}
        | ~ {go} [| {forward}] {to} {landmark} | ~ {approach} {landmark}
        | ~ {go} {forward} till you arrive by {landmark}""",
    "travel_last": """9* {travel_more}
        | [| {go} {forward} and] [3* stop | hover | finish | end]
        [3* at | 2* in front of | by | near] {landmark}
        | ~ 9* {travel_more} | ~ come to a standstill beside {landmark}""",
    "go_there": "4* {go} [3* | straight | over] [3* to it | toward it | towards it | there] | {approach} it",
    "and": "6* and | 2*, then | , and | , | and then",
}

MOVES = {
    "go": """5* fly | 5* go | 4* head | 3* move | 3* proceed | 2* continue | 2* advance | travel | keep going
        | make your way | navigate | walk | carry on | keep flying
        | ~ cruise | ~ glide | ~ press on | ~ journey | ~ push on""",
    "approach": """4* approach | 2* reach | 2* head for | aim for | find | visit | take me to
        | get [| close] to
        | ~ close in on | ~ set course for | ~ home in on""",
    "forward": """4* straight | 3* forward | 2* ahead | 2* straight ahead | directly | straight on | onward
        | forwards""",
    "to": "8* to | 3* toward | 3* towards | over to | in the direction of",
    "side": "{$side}",
    "left": "left",
    "right": "right",
    "your": "2* your | the",
    "slightly": "5* slightly | 2* a little | 2* a bit | just a little | gently | ~ a touch | ~ somewhat",
    "rotate": "10* turn | rotate | go | head | swing | steer | yaw | bank | ~ pivot | ~ swivel",
    "turn": "{turn_$bend}",
    "turn_straight": "",
    "turn_slight": """5* {rotate} {slightly} [2* | to {your}] {side} | 3* slightly turn {side}
        | 2* {rotate} {side} {slightly} | 2* [veer | bear | angle] [2* | {slightly}] [2* | to the] {side}
        | 2* [make | take] a [3* slight | gentle | small | soft] {side} [turn |] | turn half {side}
        | ~ {rotate} {slightly} {side} | ~ execute a shallow {side} turn
        | ~ adjust your course {slightly} {side}""",
    "turn_full": """8* {rotate} {side} | 3* {rotate} to {your} {side} | 3* [make | take] a {side} [turn |]
        | [make | take] a [sharp | hard | full] {side} [turn |] | turn [sharply | hard] {side} | look {side}
        | make a quarter turn to the {side}
        | ~ {rotate} {side} | ~ hang a {side} | ~ execute a {side}-hand turn""",
    "turning": "{turning_$bend}",
    "turning_straight": "",
    "turning_slight": "turning {slightly} {side} | slightly turning {side} | [veering | bearing] {side}",
    "turning_full": "2* turning {side} | turning to {your} {side} | making a {side} turn",
    "heading": "{heading_$bend}",
    "heading_straight": "",
    "heading_slight": "2* slight {side} | 3* {slightly} {side} | half {side} | diagonally {side}",
    "heading_full": "6* {side} | hard {side} | sharp {side}",
    "where": "{where_$bend}",
    "where_straight": """2* in front of you | 2* straight ahead | 2* ahead | ahead of you | directly ahead
        | in front""",
    "where_slight": """3* {slightly} to {your} {side} | ahead and {slightly} to the {side}
        | ahead on {your} {side} | to {your} front {side} | just {side} of [center | centre]
        | diagonally to {your} {side}""",
    "where_full": "4* on {your} {side} | 3* to {your} {side} | on {your} {side} side | off to the {side}",
    "climb": "{climb_$climb}",
    "climb_level": "",
    "climb_up": """5* climb | 4* ascend | 3* [go | fly | move | head] [3* up | 2* higher | upward | upwards]
        | rise | 2* gain [| some] [altitude | height] | climb [up | higher | a bit] | increase your altitude
        | ~ lift higher | ~ elevate | ~ soar upward""",
    "climb_down": """7* descend | 3* [go | fly | move | head] [3* down | 2* lower | downward | downwards]
        | 2* lose [| some] [altitude | height] | 2* drop [down | lower |] | come down | descend a bit
        | [decrease | reduce | lower] your altitude
        | ~ sink lower | ~ dip down | ~ shed some height""",
    "climbing": "{climbing_$climb}",
    "climbing_level": "",
    "climbing_up": "2* climbing | ascending | rising | going up | gaining [altitude | height]",
    "climbing_down": "3* descending | dropping lower | going down | losing [altitude | height]",
    "height": "{height_$climb}",
    "height_level": "",
    "height_up": "3* up | 2* climb | higher | ascend",
    "height_down": "3* down | 2* descend | lower | drop",
    "level": "at a {level_$climb} [altitude | level]",
    "level_level": "",
    "level_up": "higher",
    "level_down": "lower",
}

# A building, by the attributes that are said of it.
BUILDINGS = {
    "landmark": "[12* the | 2* a | that] {building_$details}",
    "a_landmark": "a {building_$details}",
    "building_none": "12* {body} | {body_painted_$paint}",
    "building_facade": "8* {body} {with} {facade} | 4* {body_faced} | {body_painted_$paint} {with} {facade}",
    "building_roof": """8* {body} {with} {roof} | 2* {body} {topped} {feature}
        | {body_painted_$paint} with {roof}""",
    "building_both": """5* {body} {with} {facade} and {roof} | 2* {body} {with} {roof} and {facade}
        | 3* {body_faced} {with} {roof} | {body_faced} {topped} {feature}
        | {body_painted_$paint} with {facade} and {roof}""",
    "body": "{size_$size} {colour} {noun_$size}",
    "body_faced": "{size_$size} [3* {colour} {faced_$facade} | {faced_$facade} {colour}] {noun_$size}",
    "body_painted_unsaid": "{body}",
    "body_painted_said": """{size_$size} {noun_$size}
        [that is {shade} | painted {shade} | in {shade} | of {shade} {hue} | that is {shade} in {hue}]""",
    "hue": "color | colour",
    "with": """14* with | 2* that has | featuring | characterized by | which has | having | , the one with
        | ~ sporting | ~ recognizable by | ~ that shows""",
    "topped": "topped [with | by] | crowned with | ~ capped by",
    "noun": "14* building | 2* block | 2* structure | [office | apartment] [building | block] | one",
    "size_unsaid": "",
    "noun_unsaid": "{noun}",
    "size_low": "4* low | 2* small | 2* short | 2* low-rise | little | squat",
    "noun_low": "{noun}",
    "size_medium": "3* medium-sized | 2* mid-rise | 2* medium | mid-sized | medium-height | midsize",
    "noun_medium": "{noun}",
    "size_tall": "8* tall | high | big | large | high-rise",
    "noun_tall": "3* {noun} | tower",
    "size_tower": "4* | large | big",
    "noun_tower": "5* tower | 2* high-rise | tower block | office tower",
    "size_giant": "3* very tall | 2* tall | towering | huge | really tall",
    "noun_giant": "2* {noun} | tower | skyscraper",
    "size_skyscraper": "6* | tall | large",
    "noun_skyscraper": "skyscraper",
    "colour": "{colour_$paint}",
    "colour_unsaid": "",
    "colour_said": "20* {shade} | {shade}-{hue}ed",
    "shade": "{colour_$colour}",
    "colour_grey": "5* grey | 5* gray | silver | greyish | concrete [grey | gray]",
    "colour_white": "12* white | bright white | whitish | snow-white",
    "colour_beige": "8* beige | 2* tan | 2* cream | sandy | light beige",
    "colour_brown": "10* brown | 2* dark brown | chocolate | brownish",
    "colour_black": "10* black | charcoal | jet-black | very dark",
    "colour_red": "12* red | bright red | crimson | scarlet | reddish",
    "colour_orange": "12* orange | bright orange | tangerine",
    "colour_yellow": "12* yellow | bright yellow | golden | yellowish | lemon yellow",
    "colour_green": "12* green | bright green | emerald | greenish",
    "colour_blue": "12* blue | bright blue | deep blue | bluish | cobalt",
    "colour_purple": "10* purple | 3* violet | deep purple | purplish",
    "colour_pink": "12* pink | light pink | rose | pinkish",
    "front": "3* facade | front | exterior",
    "facade": "{facade_$facade}",
    "facade_unsaid": "",
    "faced_unsaid": "",
    "facade_plain": """3* [plain | blank | bare | smooth] walls | 2* a [2* plain | blank] {front}
        | 2* no windows""",
    "faced_plain": "3* plain | 2* windowless | blank | featureless",
    "facade_window_grid": """4* a grid of [3* | square | small] windows | 2* [square | rectangular] windows
        | a window grid | [grid | grid-like | grid-pattern] windows | a grid pattern
        | windows [| arranged] in a grid""",
    "faced_window_grid": "grid-patterned | gridded | grid-windowed | square-windowed",
    "facade_vertical_stripes": """6* vertical stripes | 3* vertical [lines | bands | strips | ribs | bars]
        | vertical window strips | stripes running vertically | a vertically striped {front}""",
    "faced_vertical_stripes": "4* vertically striped | vertical-striped | pinstriped",
    "facade_horizontal_bands": """4* horizontal bands | 5* horizontal [3* stripes | 2* lines | strips | bars]
        | horizontal window bands | stripes running horizontally | a horizontally striped {front}""",
    "faced_horizontal_bands": "3* horizontally striped | horizontally banded | banded | horizontal-striped",
    "facade_glass": """5* a glass {front} | 2* glass [walls | panels]
        | a [reflective | shiny | mirrored] {front} | a glass curtain wall | lots of glass""",
    "faced_glass": "8* glass | glassy | glass-fronted | glazed | all-glass | mirrored",
    "facade_arched_windows": """7* arched windows | 2* arches | rows of [arches | arched windows]
        | [rounded | arch-shaped | round-topped] windows""",
    "faced_arched_windows": "2* arched | arch-windowed | arched-window",
    "roof": """4* {feature} | 5* {feature} [3* on top | 2* on the roof | 2* on its roof | on it]
        | {rooftop_$roof}""",
    "feature": "[8* a | the] {roof_$roof}",
    "roof_none": "",
    "rooftop_none": "",
    "roof_antenna": """10* antenna | 2* mast | radio [mast | antenna] | spire | aerial | pole | spike
        | red and white [antenna | mast | pole]""",
    "rooftop_antenna": "a rooftop {roof_antenna}",
    "roof_water_tank": "8* water tank | 2* tank | 2* water tower | cistern | barrel | [brown | wooden] tank",
    "rooftop_water_tank": "a rooftop {roof_water_tank}",
    "roof_dome": "8* dome | cupola | [round | rounded] dome | [green | teal] dome",
    "rooftop_dome": "3* a domed roof | a [round | rounded] [roof | top] | a rooftop dome",
}

RULES = ROUTES | LEGS | MOVES | BUILDINGS

# The words of `Leg.landmark`, in the order of `appearance`.
PLAIN_SIZES = (("low", "building"), ("medium-sized", "building"), ("tall", "building"), ("", "skyscraper"))
PLAIN_FACADES = (
    "plain walls",
    "a grid of windows",
    "vertical stripes",
    "horizontal bands",
    "a glass facade",
    "arched windows",
)
PLAIN_ROOFS = ("", "an antenna", "a water tank", "a dome")
