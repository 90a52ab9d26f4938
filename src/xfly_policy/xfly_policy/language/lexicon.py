"""The English that the planner knows. Landmarks are not here: they are any noun phrase.

`a | b` are alternatives, and `[a | b |]` alternatives in place, of which this one may be empty.
Words are in lower case, with no apostrophes or hyphens. The longest phrase that fits is taken.
"""

SLIGHT_TURN = 30.0  # degrees
PROHIBITION = "it cannot keep to a prohibition or keep out of a place"
CONDITION = "it cannot weigh conditions or choices"
SPEED = "its speed is a setting, `cruise_speed`"

# Each verb is also known by its -ing and -ed forms.
VERBS = {
    "go": """fly | go | head | move | proceed | travel | navigate | walk | cruise | glide | journey | progress
        | continue | carry on | press on | push on | keep [going | flying | moving | heading | on going]
        | make [your |] way | come | get | drive | run | zip | zoom | nip | pop | scoot | shift | slide
        | strafe | sidestep | step | drift | nudge | edge | inch | creep | ease | hop | shuffle | translate
        | push | dash | hurry | race | take [it | her | us | me | yourself | the drone]
        | bring [it | her | us | yourself]
        | [fly | move | bring | send | get | nudge | steer] [it | her | us | me | yourself | the drone]
        | reposition | relocate | swoop | float | shimmy | skim | sweep | wander | mosey | bump [it |] | pull
        | take a [flight | trip] | fly a [path | line] | make a [beeline | pass] | do a pass | set off | soar
        | scooch | slip | cut | jump | buzz | whizz | whiz | hustle | rush | sprint | dart | bolt | scurry
        | sail | coast | swoosh | sneak | crawl | jog | trot | stroll | amble | skip | skirt | transit
        | maneuver | manoeuvre | crab | dolly | boost | shove | dodge | scootch | scooth | skedaddle | bounce
        | venture | work your way | find your way | displace | offset | go on | get [going | moving] | be
        | [position | place | put] [yourself | the drone] | go direct | [proceed | fly | head] direct
        | [guide | lead | pilot | direct | walk | run] [it | me | us | the drone]
        | [fly | move | take | bring | send] the [uav | aircraft | quad | copter | vehicle]
        | [i | we] [want | need | would like] [you | the drone] | adjust | scoot [it | yourself]
        | ease [it | her] | [slide | shift | push | pull | swing] [her | yourself]
        | [slide | shift | push | pull] it""",
    "advance": "advance",
    "retreat": """reverse | retreat | back [up | off | away | it up | it on up | her up | yourself up | out]
        | pull away | backup | pull back | fall back | withdraw""",
    "ascend": """climb | ascend | rise | [elevate | lift] [it | yourself | the drone |]
        | raise [it | yourself | the drone |] | [give me | get] [some | more | some more] [altitude | height]
        | [gain | increase | raise | add] [some | your | the | more |] [altitude | height | elevation] | gain
        | add | [bring | take] [the | your] [altitude | height] up | ascent
        | [altitude | height] [+ | plus | up]""",
    "descend": """descend | drop | sink | dip | dive | lower [it | her | yourself | the drone] | lose
        | drop [it | her] [down |] | [bring | take] [the | your] [altitude | height] down | duck | descent
        | [altitude | height] [minus | down]
        | [lose | shed | decrease | reduce | lower | drop | cut] [some | your | the |] [altitude | height
            | elevation]""",
    "turn": """turn [yourself | it | the drone |] | rotate [yourself | it | the drone |] | yaw | pivot
        | swivel | swing | steer | bank | spin | twist | pan | twirl | whip | look | face
        | [adjust | change | alter | correct] [your | the |] [course | heading | yaw | direction]
        | point [yourself | the nose | your nose |]
        | [swing | turn | bring | point | rotate | pan | aim] [the | your] [nose | camera | view | head]
        | [orient | reorient] [yourself |] | rotation | wheel | whirl | [spin | swing] [it | yourself]
        | [turn | rotate] to face | [rotate | shift | turn] [your | the] heading | glance | nose
        | [turn | rotate | yaw] through""",
    "veer": "veer | bear | angle",
    "approach": """approach | [head | aim | make | go] [straight | directly |] for
        | [can | could] [i | we] see | visit | revisit
        | [get | go | fly | move | come] [close | closer | near | nearer] [to |] | [close | home | move] in on
        | set [a |] course [for | to] | seek out | make a beeline for | goto
        | [go | come] [and |] [see | look at | check | check on]
        | [your | the | our |] [next | new | first | final |] [destination | target | goal | waypoint] [is
            | :] | [your | the | our |] [next | first | last | final] stop [: | is] | next stop [, |]
        | check out | [have | take | get] a [closer | close | quick | good |] look at
        | meet [me | us] [at | by | near] | [rendezvous | wait for me | wait for us] [at | by | near]
        | [plot | chart] a course [for | to] | close the [gap | distance] [to | with] | zero in on
        | beeline [for | to] | destination | [swing | pop] by | pay a visit to
        | get as close as [you can | possible] to | find me""",
    "reach": "reach | have been to | arrive [at | by |] | are at | make it to",
    "find": """find | locate | spot | [look | search | hunt] for | pick out | look [around | round] for | seek
        | [i | we] [want | need | would like] [to see | to look at] | show [me | us]
        | [i | we] [want | need] eyes on | get eyes on
        | [i | we] [want | need | would like] [to get | to have |] a [closer | better | close |] look at""",
    "pass": """pass [by |] | are past | [until | till] you [pass | have passed | are past] | overtake
        | overshoot | flyby | flypast | bypass
        | [do | make] a [flyby | fly by | flypast | fly past] [of |]""",
    "overfly": """overfly | flyover | [do | make] [a | an] [flyover | fly over | overflight] [of |] | cross
        | overhead [pass | flight] [of |] | traverse | vault""",
    "circle": """circle | orbit | encircle | circumnavigate | loop | lap | circuit | revolve | circles | loops
        | orbits | laps | [a |] [ring | rings] around
        | [a |] 360 [of | around | round | orbit | circle | loop]""",
    "hold": """stop | halt | hover | hold | wait | stay | remain | pause | freeze | finish | end [up |] | park
        | loiter | hang [out | about |] | sit | [take up | hold] station | stand | park [yourself | it]
        | settle | come to [a | a complete | a full |] [rest | stop | halt | standstill | hover]
        | [hold | keep | maintain] [your | the | this | that |] [current |] position | stand by | standby
        | [hold | stay | keep | stand | sit | remain] [still | put | steady | tight] | hold it""",
    "return": """return | come back [the same way |] | undo that
        | [retrace | reverse] [your | the | our] [steps | path | route | way | track | tracks | flight
            | flight path] | retrace | backtrack | [double | circle | loop] back | back you come
        | [come | go | fly | head] all the way back | comeback | rewind
        | [fly | take | follow | go | trace] [the | your | that] [same | own |] [path | route | way
            | track] [back | in reverse | backwards | home]""",
}
IRREGULAR = {"flown": "fly", "gone": "go", "risen": "rise", "made": "make", "found": "find", "got": "get"}

PHRASES = {
    # What joins clauses.
    "sentence": ". | ! | ? | ;",
    "comma": ", | :",
    "and": "and | but | plus | also | so | & | as well as",
    "then": """then | next | afterward | afterwards | after [that | this | which] | subsequently | thereafter
        | whereupon | following [this | that] | followed by | finally | lastly | last | last of all | secondly
        | second | third | thirdly | from there | to [finish | conclude | end]
        | finish [off | up |] [by | with] | for the final stretch | at that point | [upon | on] arrival
        | having done [so | that] | [once | when | after] [you are |] [there | done | finished | close]
        | [once | when | after] you are [up | down | over] there
        | [once | when | after] [that | this] is [done | finished | complete]
        | [once | when | after] you [are | have] [done | finished] [with |] [that | it | there]
        | [once | when | after] you have done | once [complete | completed] | on completion | and finally
        | [once | when | after | as soon as] you [get | are | arrive | have made it | have got] there
        | [once | when | after | as soon as] you [arrive | have arrived | finish | have finished]
        | [once | when | after | as soon as] you [have done | do | did] [that | this | so]
        | after doing [that | so]
        | [once | when | after | as soon as | just before] you [reach | get to | have reached] it
        | [after | on | upon] [reaching it | arriving | arriving there] | once you are in front of it
        | where you should | at the end""",
    "correction": """no [wait |] | nah | nope | wait [, |] [no | actually] | actually | sorry | oops | whoops
        | correction | [i | we] [mean | meant] [to say |] | make that | [or |] rather | scratch that
        | strike that | my bad | on second [thought | thoughts] | instead | change of [plan | plans]
        | new plan | belay that | change that to | better yet | i changed my mind""",
    "before": "before | prior to | [just | right] before",
    "after": """after | once | when | as soon as | upon | having | only [once | after | when]
        | [just | right] after""",
    "earlier": """before [that | this | then] | before [you do | doing] [that | this | so | it]
        | prior to that | before you [do | go] ,""",
    "but_first": "but first [of all |] | first though | though first | but [start | begin] [by | with]",
    "first": """before [you do | doing |] anything [else |] | first things first | first | beforehand
        | first of all | firstly""",
    "while": "while | whilst | as you | at the same time | simultaneously",
    # Where to.
    "to": """[over | across | on | out | off |] [to | toward | towards] | in the direction of | as far as
        | [until | till] you [reach | get to | are at | arrive at | arrive by | come to | are near
            | are next to]
        | [so as |] to [reach | get to] | [closer | nearer] to | all the way to""",
    "at": """at | over [at | by | near | next to | beside] | near | beside | next to | alongside
        | [in | to the] front of | [just |] short of | outside | right [next to | beside | in front of]
        | [to | at | toward | towards] the front side of""",
    "by": "by",
    "over": """over | above | across | [over | across] [the |] top of | overhead [of |] | up and over
        | on top of""",
    "past": "past | beyond",
    "around": "[all | all the way |] [around | round]",
    "it": "it | there | them | over there | that one | [before | at] it | that | right there",
    "here": """[right |] here | in place | on the spot | [right |] where you are | in position
        | at your [current |] [position | location]""",
    "start": """[back |] to [the | your |] [start | beginning | origin]
        | [back |] to [the | your |] [start | starting | original | initial | previous] [point | position
            | spot]
        | [back |] to [the | your |] [start | starting | original | initial | previous] [place | location
            | line] | back [at | to] [the | your] [start | beginning | starting point | starting position]
        | [back |] [to |] [wherever | whence] you [started | began | came] [from |]
        | [back |] to [the | your] [point | place] of [departure | origin] | back to square one
        | [back |] to [the | your] [departure | last | earlier] [point | position | place you were]
        | [back |] to the start of [the | this | your] [last |] [mission | flight | route]
        | [where | to where | to the place | to the spot | to the point | to the place where
            | to the spot where | to the point where] [you | we | it | this mission | the mission
            | the last mission | the flight] [started | began | came | set off | set out | were | left
            | first started] [from | before | out | earlier | at | off |]
        | [back |] the [same |] way [that |] you [came | went | flew] | back the same way
        | [back |] along [the | your] [same |] [path | route | way] [you came | you flew | you took |]
        | back the [same |] [path | route] you [came | flew | took] [by |]""",
    "home": """[back |] [to |] home
        | [back |] to [the | your |] [home | launch | takeoff] [point | position | site | spot | pad
            | location] | [back |] to [the |] take off [point | position | site | spot | location]
        | [back |] to home base | [back |] to [base | launch] | back [to the | at] base
        | [back |] to [the spot | the place | the point |] where [you | we] [took off | launched] [from |]
        | rth | rtl | rtb""",
    "to_me": "to [me | us]",
    "see": """you [will | should | can | ought to | may |] [see | notice] | you will [find | spot] | there is
        | there [will | should] be | [do you |] see | is | stands
        | [until | till] you [see | face | are facing] | should be [somewhere |] | is somewhere | to face
        | is [located | situated] | which lines you on | [i | we] [can |] see | there are | notice
        | can you see | will be | lies | sits""",
    # Directions. Those with a side are in `SIDES`.
    "forward": """forward | forwards | fwd | ahead | straight [ahead | on |] | onward | onwards | dead ahead
        | [directly | right | just | up | straight |] [ahead | in front] [of you | of us | of the drone |]
        | in a straight line | to the front | [on | from | at | in] [the | your] front [side |]
        | to the forward | further | farther | frontward | frontwards | along the forward axis
        | in the [direction | way] [that |] you are [facing | pointing | heading | looking]
        | the way you are [facing | pointing]
        | [on | along] [your | the] [current | present] [heading | course]""",
    "back": """back | backward | backwards | in reverse | [further | farther] [back | backward | backwards]
        | rearward | rearwards | astern | aft | to the [rear | back]
        | straight [back | backward | backwards]""",
    "up": """[straight |] [up | upward | upwards] | up you go | up there
        | above [you | your position | your current position | where you are] | higher
        | at a higher [altitude | level] | skyward | skywards""",
    "down": """[straight |] [down | downward | downwards] | below [you | your current position] | down you go
        | lower | at a lower [altitude | level]""",
    "clockwise": "clockwise | cw | clock wise | in a clockwise direction",
    "anticlockwise": """[in a | in an |] [anticlockwise | counterclockwise] [direction |] | ccw
        | [in a | in an |] [anti | counter] clockwise [direction |]""",
    "slight": """slightly | slight
        | a [little | bit | touch | tad | little bit | tiny bit | wee bit | hair | smidge] | somewhat | gentle
        | gently | small | soft | shallow | half""",
    "diagonal": "diagonally | diagonal",
    "radius": "radius [of |] | at a distance of",
    "altitude": "altitude | height | elevation | agl | above [the |] ground [level |] | high",
    "away": "away | from [you | us]",
    # What asks for nothing. A `filler` may also be a word of a landmark; `chat` never is.
    "chat": """please | pls | plz | kindly | thanks [a lot | so much |] | thank you [very much | so much |]
        | thx | cheers | ty | now | right [now | away] | for [me | us | now] | asap | immediately | at once
        | straight away | [can | could | would | will] you | [can | could | shall] we
        | [i | we] [want | need | would like] [you |] to | [i | we] would [love | like] [for |] you to
        | [i | we] would [like | love | appreciate] it if you [could |]
        | [i | we] [want | need | would like] [the drone | it] to
        | [it |] would be [great | nice | good] if you [could |] | [i am | we are] going to need [you to |]
        | [i | we] [want | need | would like | could use]
        | [and |] [let | tell] me know when you [are there | arrive | get there | are done]
        | i was wondering if you could | [do you |] think you [can | could] | [would | do] you mind
        | if you [can | could | would | will | do not mind | please] | if possible | why [do not you | not]
        | how about [you | we |] | do not forget to | [make | be] sure [to | you] | let us | go ahead and
        | go on and | try [to | and] | time to | it is time to | need to | request to | suggest
        | you [should | can | could | must | need to | have to | may | will need to | are to | have]
        | your [task | job | mission | goal] is to | the [mission | task | plan | goal] is to
        | here is the [route | plan] | from here | from where you are | so as to
        | from your current [position | location] | to [start | begin] [with |] | for a start | go ahead ,
        | up close | completely | fully | you are doing [great | well | fine] | no worries
        | when you [have | get] a [second | sec | minute] | if you do not mind | [would | will] you kindly
        | go for it | if that is [ok | okay | alright] | at your [leisure | convenience]
        | [i | we] [think | guess | reckon | suppose] [you should | we should | you can |]
        | as [fast | quickly | soon] as [you can | possible] | [i am | we are] asking you to | feel free to
        | any way you [can | could] | is it possible [for you |] to | are you able to | could i get you to
        | can i get you to | have the drone | tell the drone to | make [it | the drone] | the drone should
        | a little more | if you will | [start | begin] [off |] by | initially
        | that is your [destination | goal | target] | where the flight ends
        | [when | whenever | once] [you are |] ready | when you [can | get a chance | have a moment]
        | real quick | do me a [favor | favour] | be a dear | slowly | carefully | quickly | smoothly
        | steadily | safely | nice and [slow | easy | slowly | steady] | directly | sharply | exactly
        | precisely | roughly | approximately | approx | briefly
        | for a [moment | bit | while | second | sec | minute] | a [moment | sec]
        | [keeping | maintaining | holding | at] [your | the | this] [same | current |] [altitude | height]
        | that is [it | all] | and that is it | no [rush | hurry] | any chance you [can | could] | vertically
        | lateral | horizontally | laterally | sideways | you see | you can see it | in the distance
        | would be [great | nice] | nice and [gentle | smooth | gently | level] | easy does it
        | take your time | take it [easy | slow] | roger [that |] | copy [that |] | wilco | affirmative
        | understood | got it | [you are |] cleared [to |] | request | requesting | in [that | this] order
        | one after the other
        | without [moving | turning | rotating | yawing | stopping | delay | changing altitude
            | changing heading]
        | [keep | keeping | maintain | maintaining | hold | holding] [your | the | this |] [same | current
            | present |] [heading | orientation | altitude | height]
        | keeping the [camera | nose] [pointed | pointing | facing] [the same way | forward | ahead]
        | [staying | keeping] level | same [altitude | height | heading] | let us say | say | give or take
        | or thereabouts | more or less | all right then | if you [like | want] | much appreciated
        | appreciate it | thanks in advance | [is | would] that [be |] [ok | okay | alright] | you know
        | i think | kind of | sort of | anyway | by the way | one more thing | last thing | pronto | stat
        | on the double | we go | off you go | around here | nearby | try | be so [kind | good] as to
        | do us a [favor | favour]
        | at a [gentle | slow | steady | leisurely | brisk | safe | moderate | normal] [pace | speed]
        | from above | shut up | until [i say | i say so | i tell you | further notice] | march
        | let us have you | nice one | i would say | [first | next] [job | task] [today |] :
        | [should | will] do | until you [get there | arrive] | [about | around | on] your [own |] axis
        | into the air | if you look | low battery | battery low | step on it | chop chop | hurry up | lol
        | haha | mind | [i | we] [said | told you to] | see if you can
        | [i | we] [would like | want] to have you | [the drone | it] [needs | has] to | you ought to
        | you [had | would] better | [all |] you [need | have] to do is
        | what [i | we] [want | need] is for you to | what [i | we] [want | need | would like] you to do is
        | [your | the] next [task | job | step] is to | [command | instruction | task | mission | order] :
        | [start | begin | commence] [to |] | go on then | when possible | whenever you [can | like]
        | as you [like | wish] | if you are able | care to | from your [position | location]
        | from [the | this] current [position | location] | from this [spot | point]
        | we [should | can | could | must | have to]""",
    "filler": """ok | okay | k | alright | all right | hey [there |] | hi [there |] | hello [there |] | yo
        | drone | xfly | x fly | buddy | mate | bro | bud | champ | chief | sir | boss | robot | copter | quad
        | my friend | little [guy | one | buddy] | pal | friend | dude | man | um | umm | uh | er | erm | hmm
        | oh | ah | well | yeah | yes | yep | sure | great | good | cool | nice | perfect | awesome
        | excellent | lovely | fine | [good | nice | great] [job | work | morning | afternoon | evening]
        | morning | well done | listen [up |] | just | simply | maybe | perhaps | like | about | some
        | another | more | again | only | really | quick | you | make | making | take | taking | do | doing
        | execute | perform | hang a | pull a | give [me | us | it] | complete | full | whole | sharp | hard
        | wide | big | tight | close | single | quick little | basically | literally | even | nicely | still
        | over here | for | of | in | with | on | [on | at |] a [bearing | heading] [of |] | a further
        | an angle of | angle of | a distance of | distance | total | or so | ish | direction | a | an | the
        | your | come on | have | be | slow | way | off | out | along | uav | aircraft | dear | darling
        | sweetie | love | captain | pilot | bot | fella | kid | attention | actual | extra | additional
        | yourself | itself | as well | very | super | pretty | quite | somewhere | = | kinda | fast
        | easy""",
}

# Phrases of direction, with the degrees that they mean on the left. Each stands for its right-hand twin too.
SIDES = {
    "side": {
        "left | leftward | leftwards | left hand | port": 90.0,
        "quarter turn [to the |] left | left face": 90.0,
        "diagonally [forward | forwards | ahead] [and |] [to the |] left": 45.0,
        "diagonally [back | backward | backwards] [and |] [to the |] left": 135.0,
    },
    "located": {
        """[off | over |] [to | on | at | toward | towards] [your | the | our
            | my] left [hand |] [side |]""": 90.0,
        """[to the |] left of [you | the nose | straight ahead | where you are | your position
                | your current position]
            | to left | in the left direction | [to | on | off] [the | your |] port [side | beam |]""": 90.0,
        "[off | on] [the | your] port bow": 45.0,
        """[ahead | in front] [of you |] [and |] [slightly | a little | a bit | just a little
            | gently |] [to | on] [the | your] left
            | ahead and [a touch | somewhat] to the left
            | [to | on | at | in] [your | the] [front left | left front]
            | [just | slightly |] left of [center | centre]""": 45.0,
        """behind [you |] [and |] [to | on] [the | your] left
            | [to | on | at | in] [your | the] [rear | back] left
            | over your left shoulder""": 135.0,
    },
    "flank": {
        """from [the | its] left [hand |] [side |] | [on | to] its left [hand |] [side |]
            | [keeping | with | leaving] it [on | to] [your | the] right""": 90.0
    },
    "to_flank": {"[to | on | at | toward | towards] the left [hand |] [side |] of": 90.0},
}
# Other phrases that carry a number.
VALUES = {
    "located": {
        """[right | directly | just |] behind [of |] [you | us | the drone]
            | [to | at] your [rear | back | six] | at the back of you""": 180.0
    },
    "flank": {"from [behind | the back | the rear | the far side]": 180.0},
    "to_flank": {"to the [back | rear | far side | opposite side | other side | back side] of": 180.0},
    "turn_by": {
        """uturn | flip around | [flip | pull] a uturn | about [face | turn]
            | half [a |] [turn | rotation | circle] | turn about""": 180.0,
        """[face | look | turn | turn to face] the [other | opposite] [way | direction] | turnaround
            | [turn and | turn to |] face the way [you | we] came
 | turn [around |] so [that |] you [face | are facing] the [other | opposite] [way | direction]
            | [turn | turn around | turn round | round | around] [to | and] [face | look] [backward
                | backwards | the other way | the opposite direction | behind you]
            | reverse [your |] [heading | direction | course]""": 180.0,
        "quarter [of a |] [turn | rotation] | [at | by | through |] a right angle [turn |]": 90.0,
        "three [quarter | quarters of a] turn": 270.0,
        "[one |] [full | complete] [spin | rotation | revolution] | pirouette": 360.0,
    },
    "times": {"one time": 1.0, "twice": 2.0, "thrice": 3.0, "halfway | half way": 0.5},
}

# What cannot be asked for, by the reason given.
UNSUPPORTED = {
    "landing and taking off are left to the pilot": """land | landing | touch down | touchdown
        | [set | put] [it | her |] down | take off | takeoff | taking off | lift off | liftoff | launch | arm
        | disarm | perch | dock | to the ground""",
    "it cannot follow things": """follow | following | chase | track | tail | pursue | escort | shadow | trail
        | keep up with""",
    PROHIBITION: """not | never | dont | avoid | avoiding
        | without | except | instead of | rather than | no [fly | go] | mind [the | that | those] | beware
        | [watch | look] out | [be |] careful | dodge the | dodging | off limits | restricted
        | [keep | stay | keeping | staying | steer] [away | clear | out | off]
        | [keep | stay | keeping | staying] [below | under | above | within | low | high] | other than
        | nowhere""",
    CONDITION: """if | unless | or | until | till | whether | in case | either
        | otherwise""",
    "it cannot answer questions": """what | where | why | how | who | which | is there | are there | are you
        | did you | do you [want | know | like | have | need] | have you
        | when [will | did | do | are | can | should | would] | is [it | the] | could you see
        | tell me | describe | should [i | we] | count | report""",
    "it cannot fly through, under, between or into things": """through | thru | under | underneath | beneath
        | between | into | inside | enter | via | below | onto""",
    "it cannot fly away from things": "away from | [off | back] from | leave | flee | escape",
    "it knows no compass directions; say left, right, forward or back": """north | south | east | west
        | northeast | northwest | southeast | southwest | northward | southward | eastward | westward""",
    SPEED: "faster | slower | speed [up |] | slow down | accelerate | mph | knots | kph",
    "it only flies": """[take | snap | get | grab] [a | some |] [photo | photos | picture | pictures
            | video | pic | shot]
        | photograph | film | record | scan | survey | inspect | patrol | map | deliver | pick up
        | drop [off | the] | flip | barrel roll | crash | hit | ram | attack | shoot | spray | explore | watch
        | zoom [in | out] | tilt | [turn | switch] [on | off] the | roll [left | right | over]
        | pitch [up | down] | look [up | down] | repeat | dance | come here""",
}

STOPS = """stop | halt | hover | hold [on | up | it | everything | off |] | wait [up |] | stay | remain
    | pause | freeze | abort | cancel | cease | desist | quit | brake | brakes | whoa | woah | woh | enough
    | terminate | belay | emergency | mayday | estop | e stop | loiter | standby
    | stand [by | down | still | fast] | hang [on | tight | there | in there | out] | sit [tight | still]
    | [keep | be] [still | steady] | never mind | nevermind | nvm | forget [it | that | about it]
    | scratch that | scrap [that | it] | disregard | no more
    | [that is | that will be] [far | close | high |] enough | that will do | [far | close] enough
    | call it off | [scrub | scratch] it | [cut | knock] it [out | off]
    | [kill | end | scrub | abandon | drop] [the | this |] [mission | flight | task] | kill it
    | [hit | slam on | slam | pump | apply | put on] the brakes | all stop | full stop | dead stop
    | come to [a | a complete | a full | a dead | an immediate |] [stop | halt | standstill | hover | rest]
    | bring [it | her | the drone] to a [stop | halt | hover] | position hold | park [it |] | time out
    | hands off | [keep | maintain] [your | the | this | that |] [current |] position
    | [go | fly] no [further | farther] | no [further | farther | moving | movement]
    | not another [inch | step | meter | metre | move]
    | do not [you |] [move | move an inch | budge | go anywhere | continue | proceed | do that | do it
        | do anything]
    | do not [go | fly | move | get | come] [on | any further | any farther | further | any closer | closer
        | anywhere] | do nothing | [look | watch] out | no no | nope | stopping | break off | hover mode
    | keep [hovering | holding | waiting] | chill | relax | shut it down | easy | do not keep going
    | take [a break | a breather | a rest | five] | [we | you] are [all |] [done | finished]
    | [i am | all] done | end of [the |] [mission | flight]
    | [mission | flight] [is |] [over | aborted | cancelled | canceled] | [hit | press] [pause | stop]
    | [keep | leave] [it | her] [right |] [there | here | steady | still]
    | [go into | enter | switch to | engage | go to] [a |] [hover | loiter | hold | brake] [mode |]
    | zero [velocity | speed | throttle] | discontinue | suspend | interrupt | refrain | rescind | revoke
    | nix | [kill | cut | drop | lose] [your | all | the |] [speed | movement | motion | velocity] | s t o p
    | do not you dare [move |]
    | why [are not you | are you not | have not you | do you not] [stopping | stopped] | halting | stopped
    | stand pat | stay | steady | avast | negative | cool it | give it a rest | give up
    | slow [down |] to a [stop | halt | hover | standstill] | [pull | ease] to a [stop | halt] | pull over
    | call [off | a halt] | ignore [that | my | the] | forget | drop [it | everything] | leave it | break
    | lock [your | the |] position | station keep | keep station | keep in place | keep where you are
    | just a [sec | second | moment | minute] | one [sec | moment]
    | give me a [sec | second | moment | minute] | no need to [go on | continue | move] | bring it to rest
    | wait no | stope | hoover | take a pause | you have [gone | come | flown] [far | high] enough | cut it
    | do not advance | no do not | i want it stopped | keep [it | her | the drone] where [it | she] is
    | go nowhere | [to |] not move
    | [end | drop | kill] [the | this | that] [current | last |] [command | order | task] | hang in the air
    | sit [there | here] | do not keep [flying | moving] | not go [any further | on]
    | [go | come | get | fly] no [closer | nearer | higher | lower] | float [here | there]
    | cut [it | the mission | the flight] short | do not take another step
    | i do not want you [to move | moving] | [it is |] time you stopped | [back | ease] off the throttle
    | [not | do not go] [one | a | an] [inch | step | meter | metre] | do not drift
    | i [have |] changed my mind | i take [it | that] back | that is [it | all | plenty] | end [it | now]
    | idle | stay [put | still] | [remain | stay] [stationary | motionless] | nobody move"""

DETERMINERS = "the | a | an | that | this | those | these | my | our | some | his | her | their"
# Parts of landmarks that would otherwise read as commands.
COMPOUNDS = """[bus | tram | truck | rest | train | pit] stop
    | [metro | subway | taxi | ferry | coach | shuttle] stop | [high | low | mid] rise
    | [river | canal | grassy | food] bank | [traffic | stone | crop | center | centre] circle
    | [up | down] the [road | street | hill | river | lane | valley | slope]
    | [no | without] [windows | doors | roof | leaves | a roof] | running [vertically | horizontally]
    | look out | [right | just | directly] [next to | beside | by | near]
    | [right | just | directly] behind [the | a] | on it | on top of it | in it
    | [next to | beside | behind] it | all around it | just [past | beyond] the | at the end of | one way
    | drive through | [farm | waste | grass] land | board walk | red cross | under [construction | repair]
    | [launch | landing] [pad | strip | site | zone | area] | drive in
    | [pedestrian | zebra | level | railway | railroad | river] crossing
    | [boat | ferry] [landing | launch | dock] | [football | soccer | cricket | rugby | hockey | sports] pitch
    | [loading | boat | dry] dock | [tied | pulled | lined | piled | boarded] up
    | [closest | nearest] to [you | me | us] | [we | you] [passed | saw | visited] [earlier | before |]
    | no [parking | entry] | [ski | chair] lift | ferris wheel | mountain pass"""
# Words of landmarks that a typing error is first taken for.
COMMON_WORDS = """building tower house roof red blue green yellow white black grey gray brown pink
    purple orange beige tall glass colour coloured storey barn bridge church tree greyish midsize windowless
    pinstriped gridded"""
# Slips and short forms that no spelling check would catch.
SLIPS = {
    "u": "you", "ur": "your", "ya": "you", "n": "and", "b4": "before", "bck": "back", "til": "till",
    "thn": "then", "wanna": "want to", "gonna": "going to", "gimme": "give me", "lets": "let us",
    "dont": "do not", "id": "i would", "youre": "you are", "youve": "you have", "youll": "you will",
    "theres": "there is", "thats": "that is", "cant": "can not", "cannot": "can not", "wont": "will not",
    "im": "i am", "whats": "what is", "tun": "turn", "tern": "turn", "rite": "right", "wright": "right",
    "foreword": "forward", "strait": "straight", "fl": "fly", "fy": "fly", "ot": "to", "og": "go",
    "th": "the", "te": "the", "fourty": "forty", "assend": "ascend", "decent": "descend", "clime": "climb",
    "metes": "meters", "plase": "please", "niner": "nine", "fife": "five", "flt": "fly",
    "stopp": "stop", "stahp": "stop", "stp": "stop", "sto": "stop", "mv": "move", "tp": "to",
    "aight": "alright", "trn": "turn",
    "bak": "back", "lft": "left", "rt": "right", "rgt": "right", "dwn": "down", "dn": "down", "fw": "forward",
    "bwd": "back", "alt": "altitude", "bldg": "building", "twd": "toward", "abt": "about", "nd": "and",
    "da": "the", "tha": "the", "dat": "that", "gotta": "have to", "cmon": "come on", "rn": "now",
    "mover": "move",
}  # fmt: skip
