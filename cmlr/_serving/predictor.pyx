# cython: binding=False
"""The scoring methods that `Model` inherits, which run at C speed."""
from .._data.records cimport Lookup, Rows, are_records
from .featuriser cimport Featuriser
from .handle cimport Handle, cmlr_model
from .scorer cimport check_n_jobs, compute, describe, is_csr, is_plain
from .scoring cimport (
    CMLR_LABELS,
    CMLR_LOG_PROBA,
    CMLR_PROBA,
    CMLR_SCORES,
    CMLR_TOP_K,
    cmlr_input,
    cmlr_result,
)


cdef class Predictor:
    cdef Handle handle
    cdef Featuriser featuriser
    cdef Lookup lookup
    cdef bint ignores_unseen
    cdef object labels

    @property
    def classes(self):
        """The labels, in the order of the probabilities."""
        return self.labels

    def _attach(self, Handle handle not None, classes, bint ignores_unseen, Featuriser featuriser):
        if self.handle is not None:
            raise AttributeError("A Model cannot be changed.")
        self.handle, self.labels, self.ignores_unseen = handle, classes, ignores_unseen
        self.featuriser = featuriser

    def predict(self, X, *, n_jobs=None):
        """predict($self, X, *, n_jobs=None)\n--\n
        The likeliest class of each row. Ties go to the earlier class.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows. A dict is one row, with a value for each of the model's `used_columns`.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.labels.take(self.result(CMLR_LABELS, X, None, None, n_jobs))

    def predict_proba(self, X, out=None, *, n_jobs=None):
        """predict_proba($self, X, out=None, *, n_jobs=None)\n--\n
        The probabilities, in the order of `classes`.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows. A dict is one row, with a value for each of the model's `used_columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_PROBA, X, None, out, n_jobs)

    def predict_log_proba(self, X, out=None, *, n_jobs=None):
        """predict_log_proba($self, X, out=None, *, n_jobs=None)\n--\n
        The logarithms of the probabilities, which stay finite where those round to zero.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows. A dict is one row, with a value for each of the model's `used_columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_LOG_PROBA, X, None, out, n_jobs)

    def decision_function(self, X, out=None, *, n_jobs=None):
        """decision_function($self, X, out=None, *, n_jobs=None)\n--\n
        The scores `X @ coef.T + intercept`, with a column for each class, even of two.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows. A dict is one row, with a value for each of the model's `used_columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_SCORES, X, None, out, n_jobs)

    def top_k(self, X, k, *, n_jobs=None):
        """top_k($self, X, k, *, n_jobs=None)\n--\n
        The k likeliest classes of each row, best first. Ties go to the earlier class.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows. A dict is one row, with a value for each of the model's `used_columns`.
        k : int
            From 1 to the count of classes.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        classes, probabilities : ndarray of shape (n_rows, k)
        """
        codes, proba = self.result(CMLR_TOP_K, X, k, None, n_jobs)
        return self.labels.take(codes), proba

    cdef result(self, cmlr_result kind, X, k, out, n_jobs):
        cdef cmlr_input rows
        if self.handle is None:
            raise ValueError("This Model was never initialised.")
        if self.featuriser is not None:
            check_n_jobs(n_jobs)
            X = self.featuriser.features(X, n_jobs)
        elif not is_plain(X):
            X = self.prepared(X)
        _held = describe(X, &rows)
        cdef cmlr_model *model = self.handle.model
        if <size_t>rows.matrix.n_columns != model.n_features:
            raise ValueError(
                f"X has {rows.matrix.n_columns} features, but the model has {model.n_features}."
            )
        if rows.indptr and model.codes.has_zero and not isinstance(X, Rows):
            raise ValueError(
                "This model takes zero for a missing value, and a sparse array leaves out its "
                "zeros. So X must not be sparse: pass a dense array."
            )
        return compute(&model.weights, &rows, kind, k, out, n_jobs, self, X)

    cdef prepared(self, X):
        if type(X) not in (dict, list) and is_csr(X):  # asking either in vain is slow
            return X
        if not are_records(X):
            return self._prepare(X)
        if self.lookup is None:
            self.lookup = self._lookup()
        return self.lookup.encode(X, self.ignores_unseen)
