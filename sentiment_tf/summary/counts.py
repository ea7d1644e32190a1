"""Counts of texts for the whole input, for each group or for each period."""

from typing import NamedTuple

import numpy as np

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.predictions import NEUTRAL, POLARITIES
from sentiment_tf.summary.database import Partitioning, SummaryDatabase


class Counts(NamedTuple):
    rows: np.ndarray  # [partitions] with or without a prediction
    non_answers: np.ndarray  # [partitions]
    classes: np.ndarray  # [partitions, classes]
    polarities: np.ndarray  # [partitions, 3]
    score_sums: np.ndarray  # [partitions]
    topics: np.ndarray  # [partitions, topics, 3]

    @property
    def predicted_counts(self) -> np.ndarray:
        return self.polarities.sum(1)


def count_partitions(
    database: SummaryDatabase, scale: LabelScale, partitioning: Partitioning, partition_count: int, topic_count: int
) -> Counts:
    counts = Counts(
        rows=np.zeros(partition_count, int),
        non_answers=np.zeros(partition_count, int),
        classes=np.zeros((partition_count, len(scale)), int),
        polarities=np.zeros((partition_count, len(POLARITIES)), int),
        score_sums=np.zeros(partition_count),
        topics=np.zeros((partition_count, topic_count, len(POLARITIES)), np.int32),
    )
    class_polarities = scale.polarities
    for index, class_index, row_count, non_answer_count, score_sum in database.count_classes(partitioning):
        counts.rows[index] += row_count
        counts.non_answers[index] += non_answer_count
        if class_index is not None:
            counts.classes[index, class_index] = row_count
            counts.polarities[index, NEUTRAL + class_polarities[class_index]] += row_count
            counts.score_sums[index] += score_sum
    for index, topic_index, polarity, text_count in database.count_mentions(partitioning):
        counts.topics[index, topic_index, polarity] = text_count
    return counts
