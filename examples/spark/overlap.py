"""Finds the meetings that each outage disturbed. Run it with spark-submit."""

from pyspark.sql import SparkSession

import weft.spark

spark = SparkSession.builder.getOrCreate()
outages = spark.sql("VALUES ('power', 9, 11), ('network', 20, 21) AS t(cause, lo, hi)")
meetings = spark.sql("VALUES ('planning', 10, 12), ('review', 14, 15) AS t(title, lo, hi)")

disturbed = weft.spark.join(outages, meetings, "l.lo < r.hi AND r.lo < l.hi", "left")
disturbed.select("cause", "title").show()
