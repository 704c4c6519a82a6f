"""A small problem in the solver's own terms, with its derivatives in plain NumPy."""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from cmlr._data.batch import Batch
from cmlr._data.design import as_design
from cmlr._objective.objective import Objective, Point
from cmlr._penalties.ridge import Ridge
from cmlr._runtime.matrix import Matrix
from cmlr._runtime.pool import ThreadPool
from cmlr._sources.resident import Resident

EXACT = dict.fromkeys(["by_pair", "rate", "phase", "blend", "terms", "algebra", "solve"], 0)
EXACT |= {"cutoff": -np.inf}  # a recipe for a Hessian, but for `is_coupled`
OPEN_POOLS = []  # closed after each test: their threads would keep the interpreter from exiting


class Small:
    """theta is (d + 1, n_vectors). Flat vectors and Hessians run vector by vector."""

    def __init__(self, n_classes=4, n=200, d=7, is_sparse=False, has_shares=False, **penalty):
        self.rng = rng = np.random.default_rng(n_classes)
        self.pool, self.n_vectors = ThreadPool(lambda: 2), 1 if n_classes == 2 else n_classes
        OPEN_POOLS.append(self.pool)
        self.X = (rng.normal(size=(n, d)) + 0.5) * (rng.random((n, d)) < 0.6)
        self.Z = np.column_stack([self.X, np.ones(n)])
        codes = rng.integers(n_classes, size=n, dtype=np.int32)
        self.t = rng.dirichlet(np.ones(n_classes), n) if has_shares else np.eye(n_classes)[codes]
        self.weight, self.offset = rng.dirichlet(np.ones(n)), rng.normal(size=(n, n_classes))
        design = as_design(sparse.csr_array(self.X) if is_sparse else self.X)
        self.batch = Batch(design, self.t if has_shares else codes, self.weight, self.offset)
        self.ridge = np.append(rng.uniform(0.5, 2, d), 0) * penalty.get("ridge", 0.01)
        self.lasso = np.append(rng.uniform(0.5, 2, d), 0) * penalty.get("lasso", 0)
        self.penalty = penalty.get("kind", Ridge)(
            self.pool, self.n_vectors, self.ridge, self.lasso, penalty.get("bounds")
        )
        self.reducer = Resident(self.batch, n_classes, self.pool, True, True)
        self.objective = Objective(self.reducer, self.penalty, self.n_vectors, True)
        self.theta = self.random() * 0.3

    def random(self):
        """Each row sums to zero, as at the optimum."""
        values = self.rng.normal(size=(self.Z.shape[1], self.n_vectors))
        return values - values.mean(axis=1, keepdims=True) * (self.n_vectors > 1)

    def matrix(self, array=None):
        return Matrix(self.pool, array)

    def point(self, theta=None):
        return Point.at(self.objective, self.theta if theta is None else theta)

    def scores(self, theta):
        z = self.Z @ theta
        return np.column_stack([0 * z, z]) if self.n_vectors == 1 else z

    def log_proba(self, theta):
        return log_softmax(self.scores(theta) + self.offset, axis=1)

    def loss(self, theta):
        return -self.weight @ (self.t * self.log_proba(theta)).sum(axis=1)

    def gradient(self, proba):
        """Of the loss, with these probabilities."""
        return self.Z.T @ (self.weight[:, None] * (proba - self.t))[:, -self.n_vectors :]

    def hessian(self, with_ridge=False):
        p = np.exp(self.log_proba(self.theta))[:, -self.n_vectors :]
        spread = p[:, :, None] * (np.eye(self.n_vectors) - p[:, None])
        H = np.einsum("n,nab,ni,nj->aibj", self.weight, spread, self.Z, self.Z, optimize=True)
        H = H.reshape(self.theta.size, -1)
        return H + with_ridge * np.diag(np.tile(self.ridge, self.n_vectors))


def flat(theta):
    return np.asarray(theta).T.ravel()
