"""Where the public data is, and where each set is published.

| Folder | Source on GitHub | Terms | Use |
|---|---|---|---|
| `sysmon/radar` | JamilIsp/RADAR, by Ispahany et al. | CC BY 4.0 | both models |
| `sysmon/otrf` | OTRF/Security-Datasets | MIT | both models |
| `sysmon/splunk` | splunk/attack_data | Apache-2.0 | `intrusion` |
| `sysmon/eqllib` | endgameinc/eqllib | MIT | `intrusion` |
| `commands/tldr` | tldr-pages/tldr | CC BY 4.0 | half for `intrusion`, half for benchmarks |
| `commands/nl2bash` | TellinaTool/nl2bash, by Lin et al. | MIT | the same |
| `commands/lolbas` | LOLBAS-Project/LOLBAS | GPL-3.0 | benchmarks |
| `commands/gtfobins` | GTFOBins/GTFOBins.github.io | GPL-3.0 | benchmarks |
| `commands/procedures` | mitre/cti: commands that ATT&CK quotes | ATT&CK's terms | benchmarks |
| `server` | microsoft/msticpy, model-labelled | MIT | benchmarks |
| `sigma/rules.tar.xz` | SigmaHQ/sigma: Windows, Linux | Detection Rule License 1.1 | `intrusion`, by level alone |
| `sigma/regression.tar.xz` | the same, `regression_data` | none stated | tests |
| `sysmon/mitre` | mdecrevoisier/EVTX-to-MITRE-Attack | CC0 | benchmarks |
| `sysmon/aptsimulator` | AndrewRathbun/DFIRArtifactMuseum | MIT | tests, benchmarks |
| `tables/mlran` | faithfulco/mlran, labelled by Onwuegbuche et al. | MIT | benchmarks |
| `tables/adapt` | ae-apt/AE-APT, with the ADAPT project's ground truth | none stated | benchmarks |
"""

import os
from pathlib import Path

from feature_spec.errors import InputError


def data_folder() -> Path:
    """The folder of the public data."""
    folder = Path(os.environ.get("VEDETTE_DATA", "../shared/data"))
    if not (folder / "sysmon" / "radar").is_dir():
        raise InputError(
            f"the public recordings are not in {folder}: set VEDETTE_DATA (see docs/training.md), or name your own data"
        )
    return folder
