"""Whether an autopilot obeys setpoints, and if not, why."""

from xfly_core.reasons import NO_REASON, Reason

PX4_MODES = {
    1: "MANUAL",
    2: "ALTCTL",
    3: "POSCTL",
    5: "ACRO",
    6: "OFFBOARD",
    7: "STABILIZED",
    10: "TERMINATION",
}
PX4_AUTO = 4
PX4_AUTO_MODES = {
    2: "TAKEOFF",
    3: "LOITER",
    4: "MISSION",
    5: "RTL",
    6: "LAND",
    8: "FOLLOW_TARGET",
    9: "PRECLAND",
}


def px4_mode(custom_mode: int) -> str:
    """The name of the mode in a PX4 heartbeat."""
    main, sub = (custom_mode >> 16) & 0xFF, custom_mode >> 24
    if main == PX4_AUTO:
        return f"AUTO_{PX4_AUTO_MODES.get(sub, sub)}"
    return PX4_MODES.get(main, f"mode {main}")


def why_not_obeying(mode: str, needed_mode: str, armed: bool, airborne: bool) -> Reason:
    if not armed:
        return Reason("disarmed", "the vehicle is not armed")
    if mode != needed_mode:
        return Reason("takeover", f"the autopilot is in {mode}, and obeys X-Fly only in {needed_mode}")
    if not airborne:
        return Reason("landed", "the vehicle is on the ground, taking off or landing")
    return NO_REASON
