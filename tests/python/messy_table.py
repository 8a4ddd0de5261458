"""One table, clean and as it really comes, and the containers that may hold it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

ROWS = 150
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 2))
TOWN = RNG.choice(["Köln", "Zürich", "Zug"], ROWS)
DAY = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, ROWS), "D")
Y = X[:, 0] + 3 * (TOWN == "Zug") + DAY.day_of_year.to_numpy() / 100 + 0.1 * RNG.normal(size=ROWS)
CLEAN = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": pd.Categorical(TOWN), "day": DAY})
CLEAN = CLEAN.assign(b=CLEAN.b.where(CLEAN.index % 9 > 0), flag=1.0 * (X[:, 1] > 0))
MESSY = CLEAN.assign(town=TOWN, day=DAY.strftime("%m/%d/%Y"), flag=X[:, 1] > 0)
MESSY.insert(1, "name", [f"house {i}" for i in range(ROWS)])
MESSY.insert(0, "order_id", RNG.permutation(ROWS))

CONTAINERS = {
    "pandas": lambda table: table,
    "objects": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "arrow within pandas": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "views": lambda table: pa.table(pl.from_pandas(table)),
    "records": lambda table: table.to_records(index=False),
}
