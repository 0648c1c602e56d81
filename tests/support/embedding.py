"""What the tests of libdecant and the Python package share."""
import importlib.util
import os
import random
import re
import sys
from pathlib import Path

from harness import DECANT, ROOT, unavailable

LIBRARY = Path(DECANT).parent / "libdecant.so"
START_MS = 1_700_000_000_000


def use_package(*needed):
    """Lets this process, and those that it starts, import the package from the checkout."""
    for name in needed:
        if importlib.util.find_spec(name) is None:
            unavailable(f"there is no {name}; ./dev test --all installs it if it finds micromamba, mamba or conda")
    os.environ.update(DECANT_LIBRARY=str(LIBRARY), PYTHONPATH=str(ROOT / "python"), PYTHONDONTWRITEBYTECODE="1")
    sys.path.insert(0, str(ROOT / "python"))
    return importlib.import_module("decant")


def examples(page, language):
    blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())
    assert blocks, page
    return blocks


def plant(seconds, seed=1, silences=None):
    """Four sensors at each of three sites, where v follows w. Readings go missing, and some are null or spikes."""
    rng = random.Random(seed)
    for second in range(seconds):
        for number in range(12):
            site = "abc"[number // 4]
            if rng.random() < 0.1 or second in (silences or {}).get(site, ()):
                continue
            w = round(5 + 3 * abs(second % 40 - 20) / 20 + rng.gauss(0, 0.3), 2)
            v = round(10 + 2 * w + rng.gauss(0, 0.2), 2)
            yield {"ts": START_MS + second * 1000 + number % 2 * 250, "site": site, "id": f"{site}{number % 4}",
                   "v": rng.choices([v, None, v + 40], [94, 3, 3])[0], "w": w, "label": rng.choice("xy")}
