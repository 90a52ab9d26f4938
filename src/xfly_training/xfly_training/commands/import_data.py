"""`xfly import`: bags, videos or OpenFly data to a training set."""

import sys

from xfly_core.errors import InputError
from xfly_core.files import write_json
from xfly_core.options import parse
from xfly_training.data.importers.options import ImportOptions

SHOWN = 20  # skips; the set's own manifest lists them all


def main(arguments: list[str]) -> int:
    options = parse(ImportOptions, "import", arguments)
    from xfly_training.data.importers.importing import import_data
    from xfly_training.data.training_set import MANIFEST

    summary = import_data(options)
    if options.json:
        write_json(options.json, summary)
    skips = [f"{skip['name']}: {skip['reason']}" for skip in summary["skipped"]]
    if not summary["episodes"]:
        others = f" (and {len(skips) - 3} more)" if skips[3:] else ""
        raise InputError(f"nothing was imported. {'. '.join(skips[:3]) or 'The files are empty'}{others}")
    for skip in skips[:SHOWN]:
        print(f"skipped: {skip}", file=sys.stderr)
    if skips[SHOWN:]:
        print(f"skipped: {len(skips) - SHOWN} more, listed in {options.out / MANIFEST}", file=sys.stderr)
    print(f"{options.out}: {summary['episodes']} episodes, {summary['frames']} frames, {len(skips)} skipped")
    return 0
