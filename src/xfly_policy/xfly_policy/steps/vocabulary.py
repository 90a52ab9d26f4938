"""What a checkpoint that was trained in the embedded city can be told, from the `vocabulary.json` beside it.

Such a checkpoint knows only buildings, and flies best when a step is worded as in its training.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit

FILE = "vocabulary.json"
# The bearings that rough words give, in degrees, and how its training words them.
TURNS = {30.0: "slightly left", 45.0: "slightly left", 90.0: "left"}
TURNS |= {-30.0: "slightly right", -45.0: "slightly right", -90.0: "right"}


@dataclass(frozen=True)
class Vocabulary:
    nouns: list[str]  # one of these heads a landmark
    adjectives: list[str]  # before it
    details: list[str]  # after it
    synonyms: dict[str, str]  # phrases that it never met, and what to say instead
    # Log odds of its `Spotter`.
    faint: float  # worth flying to, where the landmark was said to be
    directed: float  # the landmark, there; and worth flying to straight ahead, if nothing was said
    ahead: float  # the landmark, straight ahead
    seen: float  # the landmark, anywhere else

    @classmethod
    def beside(cls, checkpoint: Path) -> "Vocabulary | None":
        file = checkpoint / FILE
        return cls(**json.loads(file.read_bytes())) if file.exists() else None

    def check(self, landmark: str) -> None:
        words = re.findall(r"\w+", self.familiar(landmark))
        before, after = {*self.adjectives, *self.nouns}, {*self.adjectives, *self.details, *self.nouns}
        for head, word in enumerate(words):
            if word in self.nouns and before.issuperset(words[:head]) and after.issuperset(words[head:]):
                return
        raise Fault(
            "unsupported",
            f'"{landmark}": this checkpoint knows only buildings, by their colour, size, facade and roof; '
            "for anything else, use `--checkpoint open`",
        )

    def instruction(self, visit: Visit) -> str:
        """For a landmark that is straight ahead, or at one of the bearings of `TURNS`."""
        turn = f"turn {TURNS[visit.bearing]}, " if visit.bearing else ""
        verbs = {"up": "climb and fly", "down": "descend and fly", None: "fly"}[visit.climb]
        return f"{turn}{verbs} to the {self.familiar(visit.landmark)}.".capitalize()

    def familiar(self, landmark: str) -> str:
        for phrase, synonym in self.synonyms.items():
            landmark = re.sub(rf"\b{re.escape(phrase)}\b", synonym, landmark)
        return landmark
