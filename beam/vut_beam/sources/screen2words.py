"""Screen2Words (Wang et al., 2021): screen_summaries.csv and split/*_screens.txt."""

from collections.abc import Iterable, Iterator

from vut_beam import files
from vut_beam.rows import Label, Place, Rejection, rico_key
from vut_beam.sources.common import listed_split, read_screen_lists, whole_number
from vut_beam.tables import read_table
from vut_tf.screens import Annotation
from vut_tf.tasks.text import sentences


def read_splits(folder: str) -> Iterable[tuple[str, str]]:
    return read_screen_lists(folder, "{}_screens.txt").items()


def read_labels(folder: str) -> Iterator[Label | Rejection]:
    splits = dict(read_splits(folder))

    def label(place: Place, screen_id: str, summary: str) -> Label:
        screen_id = whole_number(screen_id)
        annotation = Annotation("summarize", "human", answers=sentences([summary]))
        return Label(rico_key(screen_id), place, annotation, None, listed_split(splits, screen_id))

    path = files.join(folder, "screen_summaries.csv")
    return read_table(path, ("screenId", "summary"), label, prose="summary")
