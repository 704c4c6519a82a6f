"""The input of a vectoriser. It iterates over anything, and so would count a frame's names."""

from typing import Any

from .frames import as_frame


def check_texts(feature_map: Any, X: Any) -> None:
    if not (vectorisers := _first_vectorisers(feature_map)):
        return
    if as_frame(X) is not None:
        raise ValueError(
            "This feature_map takes a list or a column of texts, but X is a data frame. Pass one "
            "column, as in X['text'], or put the vectoriser in a ColumnTransformer."
        )
    if any(map(_takes_only_texts, vectorisers)):
        for row, text in enumerate(X):
            if not isinstance(text, str | bytes):
                raise ValueError(
                    f"This feature_map takes texts, but row {row} of X is {text!r:.40}. If that "
                    "is a missing value, replace it with an empty text, as by fillna('')."
                )


def _first_vectorisers(step: Any) -> list[Any]:
    if hasattr(step, "transformer_list"):
        return [found for _, part in step.transformer_list for found in _first_vectorisers(part)]
    if hasattr(step, "named_steps"):
        return _first_vectorisers(step.steps[0][1])
    return [step] if hasattr(step, "build_analyzer") else []


def _takes_only_texts(vectoriser: Any) -> bool:
    options = vectoriser.analyzer, vectoriser.preprocessor, vectoriser.tokenizer
    return vectoriser.input == "content" and not any(map(callable, options))
