import polars as pl
import pyarrow as pa

import weft

parcels = pa.table({"name": ["letter", "book", "piano"], "grams": [20, 700, 250_000]})
rates = pl.DataFrame({"low": [0, 100], "high": [100, 2000], "price": [1.5, 4.0]})

priced = weft.join(parcels, rates, on="l.grams >= r.low AND l.grams < r.high", how="left", select="l.name, r.price")
print(pl.DataFrame(priced).sort("name").rows())

costs = weft.join(
    parcels,
    rates,
    on="l.grams < r.high",
    nearest="r.price",
    k=2,
    per="left",
    select="l.name, list(r.price) AS cheapest",
    ordered=True,
)
print(pl.DataFrame(costs).rows())
