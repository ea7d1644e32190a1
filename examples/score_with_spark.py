"""Score the `text` column of Parquet files on Spark. Usage: python score_with_spark.py INPUT OUTPUT [MODEL_DIR]"""

import functools
import sys
from collections.abc import Callable

import numpy as np

RESULT_TYPES = {"label": "string", "score": "double", "error": "string"}


def load_predict_function(model_directory: str | None) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """Spark calls this once in each Python worker, and caches the result for the worker's later tasks."""
    import tensorflow as tf

    import sentiment_tf

    if not tf.config.threading.get_inter_op_parallelism_threads():  # Spark already runs a worker on each core.
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.threading.set_intra_op_parallelism_threads(1)
    model = sentiment_tf.load(model_directory)
    print("Loaded the model", file=sys.stderr)

    def predict_texts(texts: np.ndarray) -> dict[str, np.ndarray]:
        predictions = model.predict(texts.tolist())
        return {name: np.array([prediction.get(name) for prediction in predictions], object) for name in RESULT_TYPES}

    return predict_texts


def score_parquet(input_path: str, output_path: str, model_directory: str | None = None) -> None:
    """Add a `sentiment` column. Every worker must be able to read `model_directory`."""
    from pyspark.ml.functions import predict_batch_udf
    from pyspark.sql import SparkSession, functions, types

    with SparkSession.builder.master("local[2]").appName("sentiment").getOrCreate() as spark:
        result_type = types.StructType.fromDDL(", ".join(map(" ".join, RESULT_TYPES.items())))
        load_function = functools.partial(load_predict_function, model_directory)
        predict_sentiment = predict_batch_udf(load_function, return_type=result_type, batch_size=1000)
        texts = functions.coalesce("text", functions.lit(""))
        spark.read.parquet(input_path).withColumn("sentiment", predict_sentiment(texts)).write.parquet(output_path)


if __name__ == "__main__":
    score_parquet(*sys.argv[1:])
