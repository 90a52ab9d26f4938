import re
from functools import cache

import numpy as np
import pytest

from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_sim_bridge.tasks.draws import derive, derive_each
from xfly_sim_bridge.tasks.language.grammar import MAX_CHARACTERS, compile_grammar, expand

each_phrasing = pytest.mark.parametrize("phrasing", ["train", "held_out"])
MEANINGS = {
    "slight": r"slight|a little|a bit|gentl|soft|small|half|veer|bear|angle|diagonally|touch|somewhat|shallow"
    r"|ahead on|front (left|right)|of cent",
    "up": r"\b(climb|ascend|up(?!on)|higher|(?<!low )(?<!mid )(?<!high )ris|gain|increase|elevate)",
    "down": r"\b(descend|down|lower|drop|los|decrease|reduce|shed)",
}


@cache
def tasks_in(phrasing):
    return make_tasks("val", 1200, 1, phrasing=phrasing)


def lines(rules, features=((0,),), held_out=False, count=400):
    grammar = compile_grammar(rules, {"side": ("left", "right")}, "start", held_out)
    values = np.tile(np.array(features, np.int8), (count, 1, 1))
    return expand(grammar, values, derive_each(0, np.arange(count))).splitlines()


def words_of(text):
    return re.findall(r"[a-z]+", text.lower())


def test_draws_are_splitmix64():
    assert [derive(0, branch) for branch in range(2)] == [0xE220A8397B1DCDAF >> 1, 0x6E789E6AA1B965F4 >> 1]


def test_alternatives_nest_and_spaces_close_up():
    rules = {"start": "[| please] go [far [| away] | {stay}] , now", "stay": "nowhere"}
    places = ("far", "far away", "nowhere")
    assert set(lines(rules)) == {f"{polite}go {place}, now" for polite in ("", "please ") for place in places}


def test_weights_and_held_out_alternatives():
    rules = {"start": "3* a | b | ~ c"}
    assert set(lines(rules)) == {"a", "b"}
    assert lines(rules).count("a") == pytest.approx(300, abs=30)
    assert set(lines(rules, held_out=True)) == {"c"}


def test_features_are_read_from_the_current_or_the_next_leg():
    rules = {"start": "{to_$side} then {+to_$side}", "to_left": "port", "to_right": "starboard"}
    assert set(lines(rules, features=[[1], [0]])) == {"starboard then port"}


def test_a_change_to_one_phrase_leaves_the_rest_of_the_sentence():
    rules = {"start": "[a | b | c] {$side} [d | e | f]", "left": "x", "right": "[y | z] [y | z] [y | z]"}
    one, other = lines(rules, features=[[0]]), lines(rules, features=[[1]])
    assert [(line[0], line[-1]) for line in one] == [(line[0], line[-1]) for line in other]
    assert len(set(one)) == 9


def test_a_sentence_that_runs_too_long_is_drawn_again():
    assert set(lines({"start": "short | " + "x" * (MAX_CHARACTERS + 5)})) == {"short"}


@each_phrasing
def test_every_turn_and_climb_is_said_and_no_other(phrasing):
    for task in tasks_in(phrasing):
        text = " ".join(words_of(task.instruction))
        for side in ("left", "right"):
            turns = sum(leg.turn.endswith(side) for leg in task.legs)
            assert turns <= text.split().count(side) <= 2 * turns, text
        for climb in ("up", "down"):
            assert bool(re.search(MEANINGS[climb], text)) == any(leg.climb == climb for leg in task.legs), (
                text
            )
        if any(leg.turn.startswith("slight") for leg in task.legs):
            assert re.search(MEANINGS["slight"], text), text


def test_a_colour_that_is_named_is_the_landmarks():
    named = []
    for task in tasks_in("train"):
        text = re.sub(r"red and white|green dome|brown tank", "", " ".join(words_of(task.instruction)))
        said = set(text.split()) & set(appearance.COLOURS)
        assert said <= {appearance.COLOURS[load_scene(task.scene).colour[leg.building]] for leg in task.legs}
        named.append(bool(said))
    assert np.mean(named) > 0.7


@each_phrasing
def test_instructions_are_clean_and_give_no_distance(phrasing):
    for task in tasks_in(phrasing):
        assert not re.search(
            r"[^A-Za-z ,.;:!'-]|  |^ | $|,,|\b(?i:a [aeiou]|met(er|re)s?|feet)", task.instruction
        )
    counts = [len(words_of(task.instruction)) for task in tasks_in(phrasing)]
    assert min(counts) <= 8 and 20 <= np.median(counts) <= 45 and max(counts) <= 90


def test_held_out_phrasing_words_the_same_routes_in_ways_that_training_never_does():
    known = {word for task in tasks_in("train") for word in words_of(task.instruction)}
    assert len(known) > 300
    assert not known & {"cruise", "glide", "pivot", "subsequently", "whereupon", "sporting", "execute"}
    novel = [bool(set(words_of(task.instruction)) - known) for task in tasks_in("held_out")]
    assert np.mean(novel) > 0.95
    for usual, held_out in zip(tasks_in("train"), tasks_in("held_out"), strict=True):
        assert usual.legs == held_out.legs and np.array_equal(usual.poses, held_out.poses)
