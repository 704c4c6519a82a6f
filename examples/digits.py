"""Fit handwritten digits from their raw pixels, score held-out ones, and serve the model."""

import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import cmlr

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

estimator = cmlr.SoftmaxRegression(C=0.01)
start = time.perf_counter()
estimator.fit(X, y)
milliseconds = 1e3 * (time.perf_counter() - start)
print(f"Fitted {len(X):,} images in {milliseconds:.0f} ms: {estimator.stop_reason_}")
print(f"Accuracy on {len(X_test)} others: {estimator.score(X_test, y_test):.1%}")

with tempfile.TemporaryDirectory() as folder:
    estimator.to_model().save(Path(folder, "digits.cmlr"))
    model = cmlr.load(Path(folder, "digits.cmlr"))
labels, proba = model.top_k(X_test[:1], 3)
guesses = ", ".join(f"{label} ({p:.1%})" for label, p in zip(labels[0], proba[0], strict=True))
print(f"The first is a {y_test[0]}. The saved model says: {guesses}")
