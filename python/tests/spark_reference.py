"""The ten joins by nested loops, for the Spark tests."""

HOWS = ["inner", "left", "right", "full"] + [
    f"{side}-{kind}" for side in ("left", "right") for kind in ("semi", "anti", "mark")
]


def reference(left, right, matches, how):
    """Returns (left row, right row, mark) for each output row, with None for what it lacks."""
    pairs = [(i, j) for i, a in enumerate(left) for j, b in enumerate(right) if matches(a, b)]
    found_left, found_right = {i for i, _ in pairs}, {j for _, j in pairs}
    lefts = [(a, None, i in found_left) for i, a in enumerate(left)]
    rights = [(None, b, j in found_right) for j, b in enumerate(right)]
    side, _, kind = how.partition("-")
    lone = {"inner": [], "left": lefts, "right": rights, "full": lefts + rights}[side]
    if kind == "mark":
        return lone
    rows = [(a, b, None) for a, b, found in lone if found == (kind == "semi")]
    return rows if kind else rows + [(left[i], right[j], None) for i, j in pairs]


def overlap(a, b):
    return None not in (a["lo"], a["hi"], b["lo"], b["hi"]) and a["lo"] < b["hi"] and b["lo"] < a["hi"]
