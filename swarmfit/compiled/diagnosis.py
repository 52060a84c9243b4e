"""Shortens Numba's compile errors to the line at fault and how to fix it."""

import linecache
import re
from difflib import get_close_matches
from pathlib import Path

from swarmfit.errors import InputTypeError

COLOURS = re.compile(r"\x1b\[[\d;]*m")
PLACE = re.compile(r'File "([^"]+)", line (\d+)|During: .* at (.+) \((\d+)\)')
SCORE = r"Record\(value\["
# The advice of the first pattern that matches Numba's message is shown, with its groups filled in.
FIXES = {
    r"Unknown attribute '\w+' of type Stream_": "This is not a NumPy generator. Draw with "
    "sf.uniform(rng), sf.below(rng, n), sf.fill_uniform(rng, out) or sf.fill_normal(rng, out).",
    r"Unknown attribute '(\w*iter\w*|t|T|gen\w*|epoch\w*)' of type Batch_": "A batch has no {}. "
    "Use batch.progress, which is t / T under any budget, or count in an int field of your State.",
    rf"(?s)(?:function \w*(?:min|max|sort)\w*\b|'\w*(?:min|max|sort)').*?{SCORE}": "Scores are not "
    "numbers. sf.rank(batch, scores) gives their indices from the best, so its [0] is the argmin.",
    rf"(?s)function (?:lt|le|gt|ge|eq|ne)>.*?{SCORE}": "Scores are not numbers. Compare two with "
    "sf.better(batch, a, b), and keep your best in a field made by sf.unscored(1).",
    SCORE: "Scores are not numbers. Use sf.better, sf.rank or sf.gain, or read one's .value.",
    r"(?s)function (?:array_)?mean\b.*?'?axis": "Numba's mean has no axis. Fill a vector with "
    "sf.operators.fill_mean(X, mean), or use X.sum(axis=0) / len(X).",
    r"unexpected keyword argument '(\w+)'": "Numba's form of this call has no {}=. Write a loop.",
    r"Untyped global name '(\w+)': Cannot determine Numba type of <class 'function'>": "{0} is "
    "plain Python, which a kernel cannot call. Put @sf.kernel on {0}.",
    r"Untyped global name '(\w+)'": "A kernel can read only numbers, arrays and tuples from "
    "outside, and {} is none of those. Put what it holds into your State.",
    r"NameError: name '(\w+)' is not defined": "{} is not defined.",
    r"The field '(\w+)' cannot be replaced": "The field '{}' cannot be replaced in a kernel: write "
    "into it, with sf.copy(source, target) or target[:] = source.",
}
DEBUG = "To debug an ask, a tell or an objective in plain Python, take @sf.kernel away."


class KernelError(InputTypeError):
    """A kernel does not compile. Numba's whole account is its ``__context__``."""


def diagnosed(error: Exception, fields: dict[str, list[str]]) -> KernelError:
    """`fields` are those of each kind of state among the kernel's arguments, by its type's name."""
    text = COLOURS.sub("", str(error))
    places = [(file, int(line)) for file, line in (filter(None, it) for it in PLACE.findall(text))]
    # The innermost comes first. The author's own line says more than one in a kernel of ours.
    packages = [Path(file).parts[-4:-1] for file, _ in places]
    own = [
        at
        for at, parts in zip(places, packages, strict=True)
        if not {"numba", "swarmfit"} & {*parts[-2:]}
    ]
    where = "A kernel does not compile."
    for file, line in [at for at in own or places if at[1]][:1]:
        where = f"{Path(file).name}, line {line}, does not compile:\n    "
        where += linecache.getline(file, line).strip()
    return KernelError(f"{where.rstrip()}\n{fix_for(text.partition('During:')[0], fields)}")


def fix_for(text: str, fields: dict[str, list[str]]) -> str:
    for pattern, fix in FIXES.items():
        if found := re.search(pattern, text):
            return fix.format(*found.groups())
    if found := re.search(r"Unknown attribute '(\w+)' of type ((\w+)_[0-9a-f]{24})", text):
        name, known = found[1], fields.get(found[2], [])
        nearest = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
        return f"{found[3]} has no field {name}.{nearest} It has: {', '.join(known)}."
    lines = (line.strip() for line in text.partition('File "')[0].splitlines())
    causes = [line for line in lines if line and not line.startswith("Failed in")]
    return f"Numba says: {' '.join(causes[:2])}\n{DEBUG}"
