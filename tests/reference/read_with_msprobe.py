"""What msprobe's own reader and its `compare` make of two executions."""

import subprocess
import sys
from pathlib import Path

import pandas
from msprobe.core.compare.atb_data_compare import TensorBinFile

from tests.reference import answer


def main(golden, target, file, out):
    msprobe = Path(sys.executable).with_name("msprobe")
    command = [msprobe, "compare", "-m", "atb", "-gp", golden, "-tp", target, "-o", out]
    subprocess.run(command, check=True)
    (sheet,) = Path(out).glob("*.xlsx")
    rows = pandas.read_excel(sheet, dtype=str, keep_default_na=False).to_dict("records")
    return {"values": TensorBinFile(f"{golden}/{file}").get_data().tolist(), "rows": rows}


answer(main)
