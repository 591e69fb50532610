"""`Model`: a fitted recommender with the ids, the settings and the advice behind it."""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.top_items import load_kernels
from cf4cf_cli.algorithms.training import NEW, Histories
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.reading import Reading, ReadOptions, read_frame
from cf4cf_cli.datasets.timeline import SECOND
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import Output
from cf4cf_cli.serving import model_file, storage
from cf4cf_cli.serving.audience import Audience, NewRows, codes_of, new_rows, read_history, updated_histories
from cf4cf_cli.serving.listing import REASONS, Lines, Listing, allowed_items, on_own_scale
from cf4cf_cli.serving.settings import FitSettings
from cf4cf_cli.settings import checked

if TYPE_CHECKING:
    import pandas as pd

    from cf4cf_cli.serving.frame_ids import FrameIds

VISITOR = "visitor"


class Model:
    """A fitted model, from `cf4cf_cli.fit` or `cf4cf_cli.load`. Several threads may use one at a time.

    `about` holds its config and settings, how its data was read, and the advice behind it.
    """

    def __init__(self, recommender: Recommender, about: dict[str, Any], frame_ids: Any = None) -> None:
        self.recommender = recommender
        self.about = {key: value for key, value in about.items() if key != "frame_ids"}
        users, items = frame_ids or about.get("frame_ids") or (None, None)
        self._frame_ids = users, items
        self.settings = FitSettings(config=about["config"], **about["settings"])
        self.read_options = ReadOptions(**about["read_options"])

    def __repr__(self) -> str:
        rows = self.recommender.train.all_rows
        return f"<cf4cf model: {self.settings.config.name}, {rows.n_users:,} users, {rows.n_items:,} items>"

    def to_dict(self) -> dict[str, Any]:
        """What `cf4cf inspect --json` prints."""
        return self.about

    @classmethod
    def load(cls, path: Path, allow_import: Collection[str] = ()) -> Self:
        stored = model_file.read(path)
        recommender = storage.decode(stored, path, allow_import)
        with model_file.refusing_faults(path):
            return cls(recommender, stored.about)

    def save(self, path: str | Path | Output, force: bool = False) -> None:
        """Write one file, which only its owner can read. Without `force` it replaces only another model."""
        output = path if isinstance(path, Output) else Output(Path(path), model_file.MODEL, force=force)
        frame_ids = self._frame_ids
        if not all(it is None or isinstance(it, dict) for it in frame_ids):
            frame_ids = self._users.described(), self._items.described()
        about = self.about | {"frame_ids": frame_ids}
        with output.writing() as draft:
            model_file.write(draft, storage.encode(self.recommender, about))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: Any = None,
        items: Any = None,
        exclude_items: Any = None,
        why: bool = False,
        jobs: int | None = None,
    ) -> "pd.DataFrame":
        """List the `n` best items, in the columns user, item, rank and score.

        Lists are for `users`, else for those in `history`, else for all. `history` is a frame of events, or
        the items of one user, oldest first. `items` and `exclude_items` say what may be listed. `why` adds
        the columns why and why_item.
        """
        listing = self._listing(n, items, exclude_items, why)
        histories, ids = self._asked(users, history)
        lines = _whole(listing, partial(listing.for_users, histories), histories.n_users, jobs)
        return self._frame("user", ids, lines)

    def similar(
        self,
        sources: Any = None,
        n: int = 10,
        *,
        items: Any = None,
        exclude_items: Any = None,
        jobs: int | None = None,
    ) -> "pd.DataFrame":
        """List the `n` items that go best with each of `sources`, or with every item.

        The columns are source, item, rank and score. An unknown source has no list.
        """
        listing = self._listing(n, items, exclude_items, False)
        codes = self._item_codes(sources, "sources")
        codes = np.arange(len(self._items.values)) if codes is None else codes[codes != NEW]
        lines = _whole(listing, lambda part: listing.for_items(codes[part]), len(codes), jobs)
        return self._frame("source", self._items.values, lines)

    def predict(self, users: Any, items: Any, *, history: "pd.DataFrame | None" = None) -> np.ndarray:
        """Predict the rating of each pair of a user and an item, on the data's own scale."""
        from cf4cf_cli.serving.frame_ids import as_list

        users = self._users.as_texts(as_list(users, "users"))
        items = self._items.as_texts(as_list(items, "items"))
        if len(users) != len(items):
            raise InputError(
                f"there are {len(users):,} users and {len(items):,} items; give one of each for a pair"
            )
        return self.ratings(users, items, None if history is None else self._read_frame(history))

    @cached_property
    def protocol(self) -> EvaluationProtocol:
        return self.settings.protocol_for("rating" if self.recommender.fallback_scores is None else "ranking")

    def read_history(self, read: Callable[..., Reading], given: ReadOptions) -> Reading | None:
        saved, order = self.read_options, self.about["data"].get("date_order")
        train = self.recommender.train
        return read_history(partial(read, excerpt_of=train.all_rows), saved, order, given, train)

    def audience(self, ids: pa.Array | None = None, history: Reading | None = None) -> Audience:
        """The users with these distinct ids, else those in `history`, else all."""
        train = self.recommender.train
        if ids is None and history is None:
            return Audience(train.take(train.users[: train.all_rows.n_users]), train.all_rows.user_ids)
        ids = history.user_ids if ids is None and history else ids
        users = codes_of(ids, train.all_rows.user_ids)
        if history is None:
            return Audience(train.take(users), ids)
        rows = new_rows(history, ids, train, self.protocol.task)
        return Audience(updated_histories(train, self.protocol, users, rows, ids), ids)

    def ratings(self, users: pa.Array, items: pa.Array, history: Reading | None) -> np.ndarray:
        if self.protocol.task != "rating":
            raise InputError(
                f"{self.settings.config.name} ranks items, and predicts no ratings; "
                "fit a model of the rating task, such as BayesianMF"
            )
        histories, ids = self.audience(users.unique(), history)
        codes = codes_of(items, self.recommender.train.all_rows.item_ids)
        return on_own_scale(
            self.recommender, self.recommender.predict_for(histories, codes_of(users, ids), codes)
        )

    @cached_property
    def _users(self) -> "FrameIds":
        from cf4cf_cli.serving.frame_ids import FrameIds

        return FrameIds(self.recommender.train.all_rows.user_ids, self._frame_ids[0])

    @cached_property
    def _items(self) -> "FrameIds":
        from cf4cf_cli.serving.frame_ids import FrameIds

        return FrameIds(self.recommender.train.all_rows.item_ids, self._frame_ids[1])

    @cached_property
    def _visitor(self) -> Any:
        import pandas as pd

        return pd.Index([VISITOR]).array

    def _item_codes(self, ids: Any, name: str) -> np.ndarray | None:
        from cf4cf_cli.serving.frame_ids import as_list

        return None if ids is None else self._items.codes(list(dict.fromkeys(as_list(ids, name))))

    def _listing(self, n: int, items: Any, exclude_items: Any, why: bool) -> Listing:
        if not isinstance(n, int | np.integer) or n < 1:
            raise InputError(f"n must be a whole number from 1, not {n!r}")
        load_kernels()
        codes = self._item_codes(items, "items"), self._item_codes(exclude_items, "exclude_items")
        return Listing(self.recommender, int(n), allowed_items(self.recommender, *codes), why)

    def _read_frame(self, frame: "pd.DataFrame") -> Reading | None:
        return self.read_history(partial(read_frame, frame), checked(ReadOptions, {})) if len(frame) else None

    def _asked(self, users: Any, history: Any) -> tuple[Histories, Any]:
        """The histories, and their users' ids as the caller has them."""
        import pandas as pd

        from cf4cf_cli.serving.frame_ids import as_list

        train = self.recommender.train
        if users is None and history is None:
            return self.audience().histories, self._users.values
        ids = None if users is None else list(dict.fromkeys(as_list(users, "users")))
        if isinstance(history, pd.DataFrame):
            reading = self._read_frame(history)
            if ids is None and reading:
                given = (
                    reading.user_ids.to_pandas().array if reading.frame_users is None else reading.frame_users
                )
                return self.audience(None, reading).histories, given
            return self.audience(self._users.as_texts(ids or []), reading).histories, pd.Index(
                ids or []
            ).array
        codes = np.array([NEW], np.int32) if ids is None else self._users.codes(ids)
        given = self._visitor if ids is None else pd.Index(ids).array
        ids = [VISITOR] if ids is None else ids
        if history is None:
            return train.take(codes), given
        if len(ids) != 1 or self.protocol.task == "rating":
            raise InputError("a list of items is one user's history, without ratings; give a frame of events")
        items = self._items.codes(as_list(history, "history"))
        times = train.clock.now + SECOND * np.arange(1, len(items) + 1) if train.clock else None
        rows = NewRows(np.zeros(len(items), np.int32), items, times=times)
        return updated_histories(train, self.protocol, codes, rows, self._users.as_texts(ids)), given

    def _frame(self, owner: str, ids: Any, lines: Lines) -> "pd.DataFrame":
        import pandas as pd

        items = self._items.values
        columns = {
            owner: ids.take(lines.owners),
            "item": items.take(lines.items),
            "rank": lines.ranks,
            "score": lines.scores,
        }
        if lines.reasons is not None:
            with_gaps = pd.array(items.to_numpy()) if items.dtype.kind in "iu" else items  # not to be floats
            columns["why"] = np.array(REASONS, object)[lines.reasons]
            columns["why_item"] = with_gaps.take(lines.causes, allow_fill=True)
        return pd.DataFrame(columns, pd.RangeIndex(len(lines.items)), copy=False)


def _whole(listing: Listing, work: Callable[[np.ndarray], Lines], count: int, jobs: int | None) -> Lines:
    first, *others = listing.in_blocks(work, count, jobs)
    if not others:
        return first
    return Lines(*(None if it[0] is None else np.concatenate(it) for it in zip(first, *others, strict=True)))  # type: ignore[arg-type]
