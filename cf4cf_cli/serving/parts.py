"""A fitted model as JSON and arrays."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, csr_matrix):
            return {"sparse": self.encode([value.data, value.indices, value.indptr]), "shape": value.shape}
        if is_dataclass(value):
            return {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, list | tuple):
            return [self.encode(part) for part in value]
        return value.model_dump(mode="json") if hasattr(value, "model_dump") else value
