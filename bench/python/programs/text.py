"""Text mining and recommenders."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from . import inputs, program


def _normalize_rows(X: Any) -> Any:
    """Scale each non-empty row to unit length."""
    norms = np.sqrt(np.asarray(X.multiply(X).sum(axis=1)).ravel())
    norms[norms == 0] = 1.0
    return sp.diags(1.0 / norms) @ X


@program(lambda size: (inputs.counts(size),))
def tfidf(counts: Any) -> Any:
    """Weight term counts by sublinear TF-IDF and normalise each document."""
    X = counts.astype(np.float64)
    df = X.getnnz(axis=0)
    idf = np.log((1 + X.shape[0]) / (1 + df)) + 1
    X.data = 1 + np.log(X.data)
    return _normalize_rows(X @ sp.diags(idf))


@program(lambda size: (inputs.counts(size).tocsc(), list(range(3, inputs.vocabulary(size), 17))))
def bm25_scores(counts: Any, query: list[int], k1: float = 1.5, b: float = 0.75) -> Any:
    """Score every document against an expanded query with Okapi BM25."""
    n_docs = counts.shape[0]
    lengths = counts.sum(axis=1).A1
    hits = counts[:, query].tocoo()
    df = np.bincount(hits.col, minlength=len(query))
    idf = np.log(1 + (n_docs - df + 0.5) / (df + 0.5))
    damping = k1 * (1 - b + b * lengths / lengths.mean())
    hits.data = hits.data * (k1 + 1) / (hits.data + damping[hits.row])
    return hits.dot(idf)


@program(lambda size: (*inputs.tokens(size), inputs.vocabulary(size)))
def count_terms(tokens: Any, offsets: Any, n_terms: int, min_df: int = 5) -> Any:
    """Build a document-term matrix and drop the rare and the ubiquitous terms."""
    ones = np.ones(len(tokens), dtype=np.int32)
    X = sp.csr_matrix((ones, tokens, offsets), shape=(len(offsets) - 1, n_terms), copy=True)
    X.sum_duplicates()
    df = np.bincount(X.indices, minlength=n_terms)
    keep = np.where((df >= min_df) & (df <= X.shape[0] // 2))[0]
    return X[:, keep], keep


@program(lambda size: (inputs.tokens(size)[0], inputs.vocabulary(size)))
def ppmi(tokens: Any, n_terms: int, alpha: float = 0.75) -> Any:
    """Compute the positive pointwise mutual information of adjacent words."""
    pairs = (tokens[:-1], tokens[1:])
    C = sp.coo_array((np.ones(len(tokens) - 1), pairs), shape=(n_terms, n_terms)).tocsr()
    C = C + C.T
    words = C.sum(axis=1)
    contexts = C.sum(axis=0) ** alpha
    contexts /= contexts.sum()
    C = C.tocoo()
    pmi = np.log(C.data / (words[C.row] * contexts[C.col]))
    result = sp.csr_array((np.maximum(pmi, 0), (C.row, C.col)), shape=C.shape)
    result.eliminate_zeros()
    return result


@program(lambda size: (sp.csr_array(inputs.counts(size)), inputs.labels(size, 10), 10))
def naive_bayes(X: Any, y: Any, n_classes: int, alpha: float = 1.0) -> Any:
    """Fit multinomial naive Bayes and return each document's joint log-likelihoods."""
    log_prob = np.zeros((n_classes, X.shape[1]))
    for c in range(n_classes):
        totals = X[y == c].sum(axis=0) + alpha
        log_prob[c] = np.log(totals / totals.sum())
    log_prior = np.log(np.bincount(y) / len(y))
    return X @ log_prob.T + log_prior


@program(lambda size: (inputs.ratings(size), 10.0))
def item_similarity(R: Any, shrink: float) -> Any:
    """Compute the shrunk cosine similarity between different items."""
    norms = np.sqrt(R.power(2).sum(axis=0)).A1
    S = (R.T @ R).tocsr()
    S.setdiag(0)
    S.eliminate_zeros()
    rows = np.repeat(np.arange(S.shape[0]), np.diff(S.indptr))
    S.data /= norms[rows] * norms[S.indices] + shrink
    return S


@program(lambda size: (inputs.ratings(size), inputs.sample(size, 64)))
def recommend(R: Any, users: Any) -> Any:
    """Pick each user's unseen item with the most votes from users of similar taste."""
    liked = (R >= 4).astype(np.int32)
    overlap = liked[users] @ liked.T
    votes = (overlap @ liked).toarray()
    votes[R[users].nonzero()] = -1
    return votes.argmax(axis=1)


@program(
    lambda size: (
        sp.csr_array(inputs.ratings(size)),
        inputs.positive(size, 8, seed=1),
        inputs.positive(inputs.items(size), 8, seed=2),
    )
)
def factorize_ratings(R: Any, U: Any, V: Any, rate: float = 0.1, decay: float = 0.01) -> Any:
    """Fit user and item factors to the observed ratings by gradient descent."""
    users, items = R.nonzero()
    per_user = np.maximum(R.count_nonzero(axis=1), 1)[:, None]
    per_item = np.maximum(R.count_nonzero(axis=0), 1)[:, None]
    for _ in range(3):
        predicted = np.einsum("ij,ij->i", U[users], V[items])
        error = sp.csr_array((R.data - predicted, R.indices, R.indptr), shape=R.shape)
        U = U + rate * (error @ V / per_user - decay * U)
        V = V + rate * (error.T @ U / per_item - decay * V)
    return U, V
