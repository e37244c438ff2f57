"""The search for the method, the encoding and k.

Five tests are tried in order, and the first that applies decides: round groups between density valleys, groups of
any shape in few dimensions, heavy tails, one plain cloud, and the consensus of several partitions.
docs/choosing-k.md gives the reasons and the accuracy.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, cast

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.base import Step, get_last_step
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.learning_speed.method import LearningSpeedMethod
from sargent.cluster.method import Method
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import report_progress
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.model_selection.distribution_tests import (
    clip_tails,
    compute_pca_scores,
    dequantize_columns,
    normalize_samples,
)
from sargent.model_selection.encodings import Encoding, Encodings
from sargent.model_selection.structure import Structure, find_structure
from sargent.model_selection.thresholds import THRESHOLDS
lazy from sargent.model_selection.consensus import compute_consensus_scores, select_mixture_k, suits_mixture_likelihood
lazy from sargent.model_selection.eigengap import compute_eigengap_scores

type Basis = Literal["partial", "trivial", "valleys", "shapes", "tails", "cloud", "likelihood", "consensus"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One ordinary run, and the test that proposed it."""

    encoding: Encoding
    method: Method
    k: int
    basis: Basis
    k_values: Indexes = field(default_factory=lambda: np.ones(1, int))
    scores: Floats = field(default_factory=lambda: np.zeros(1))
    """The test's score for each of `k_values`; higher is better."""
    best_split: int = 0
    """For k = 1, the best number of segments."""

    @cached_property
    def trial(self) -> Step:
        """The last step of this run on the first rows of the sample."""
        X = self.encoding.X[: max(THRESHOLDS.trial_rows, 50 * self.k)]
        X = X if count_distinct_rows(X, self.k) == self.k else self.encoding.X
        return get_last_step(self.method.iterate_steps(X, self.k))

    @cached_property
    def labels(self) -> Labels:
        return self.trial.model.predict_labels(self.encoding.X)


def iterate_candidates(encodings: Encodings, method: Method, k: int | None) -> Iterator[Candidate]:
    """Yield the best candidate after each stage of the search; the last is the winner.

    `method`, unless it is automatic, and `k`, unless it is None, are kept.
    """
    search, first = _Search(encodings, method, k), encodings.geometric[0]
    if len(first.X) < 4 or search.distinct_count < max(2, k or 2) or not 1 < (k or 2) <= THRESHOLDS.max_clusters[1]:
        yield Candidate(first, search.kmeans, k or 1, "trivial", best_split=min(2, search.distinct_count))
        return
    structures = search.find_structures()
    if structures:
        yield Candidate(first, search.kmeans, k or structures[0][1].best_k, "partial")
    tests = search.choose_blobs, search.choose_shapes, search.choose_heavy_tails, search.choose_cloud
    if winner := next(filter(None, (test(structures) for test in tests)), None):
        yield winner
    else:
        yield from search.iterate_consensus(structures)


type _Structures = list[tuple[Encoding, Structure]]


class _Search:
    def __init__(self, encodings: Encodings, method: Method, k: int | None) -> None:
        self.encodings, self.method, self.k, self.seed = encodings, method, k, method.seed
        self.kmeans = KMeansMethod(seed=self.seed) if method.is_automatic else method
        every = encodings.geometric + encodings.weighted
        self.distinct_count = min(count_distinct_rows(encoding.X, 2 * THRESHOLDS.max_clusters[1]) for encoding in every)

    def find_structure(self, encoding: Encoding) -> Structure:
        has_all_columns = encoding.numbers.shape == encoding.X.shape
        method = self.method if has_all_columns else KMeansMethod()
        return find_structure(encoding.numbers, method.get_distance(encoding.numbers.shape[1]), self.seed)

    def find_structures(self) -> _Structures:
        """Look for density valleys in each geometric encoding, unless most features are categories."""
        structures: _Structures = []
        for encoding in self.encodings.geometric:
            numbers = encoding.numbers
            if numbers.shape[1] < max(1, self.encodings.category_count) or count_distinct_rows(numbers, 2) < 2:
                break
            structures.append((encoding, structure := self.find_structure(encoding)))
            if structure.strength == "strong" and structure.is_gaussian:
                break
        return structures

    def choose_blobs(self, structures: _Structures) -> Candidate | None:
        """Apply if k-means follows groups that valleys separate, and each is close to one Gaussian."""
        blobs = [pair for pair in structures if _are_blobs(pair[1], pair[0].numbers.shape[1])]
        if not blobs:
            return None
        # A count that changes with the scaling is one of pieces of a shape.
        counts = {structure.best_k * structure.is_separated for _, structure in structures}
        if len(counts) > 1 and _is_planar(structures[0][0].numbers.shape[1]):
            return None
        encoding, structure = max(blobs, key=lambda pair: (pair[1].best_k == self.k, pair[1].best_k))
        k = self.k or min(structure.best_k, self.distinct_count)
        kmeans = Candidate(encoding, self.kmeans, k, "valleys", structure.k_values, structure.evidence)
        if self.encodings.category_count:
            # The categories may know better than the numbers what another k should divide, or may outweigh them.
            is_outweighed = encoding.category_count and not _are_alike(kmeans.labels, structure.labels)
            if k != structure.best_k or is_outweighed:
                return None
        if not self.method.is_automatic or len(encoding.X) < THRESHOLDS.small_table_rows:
            return kmeans
        if k == structure.best_k:
            # A few groups may have any boundary. Many are round, and the vote would only cost time.
            may_be_shapes = _is_planar(encoding.X.shape[1]) and k <= THRESHOLDS.max_segments
            is_clear = structure.strength == "strong" and structure.is_gaussian
            # Few rows cannot prove that groups are Gaussian, and their vote is quick.
            is_proven = not may_be_shapes or len(encoding.X) > THRESHOLDS.max_mixture_rows / 4
            if ((is_clear and is_proven) or k > THRESHOLDS.max_segments) and _are_alike(
                kmeans.labels, structure.labels
            ):
                return kmeans
            if may_be_shapes:
                return self._prefer_kmeans(replace(kmeans, method=LearningSpeedMethod(seed=self.seed)), 0.99)
        return self.refine_kmeans(kmeans)

    def choose_shapes(self, structures: _Structures) -> Candidate | None:
        """Apply if the rows lie in few dimensions, and form curves or groups that the neighbor graph separates."""
        candidates = []
        for encoding, structure in structures:
            if not self.encodings.category_count and (candidate := self._score_shapes(encoding, structure)):
                # Columns in one unit are better left unscaled, other things being equal.
                score = candidate.scores[candidate.k_values == candidate.k].sum() + 0.2 * (
                    encoding.options.scale == "none"
                )
                candidates.append((score, candidate))
        return max(candidates, key=lambda pair: pair[0])[1] if candidates else None

    def _score_shapes(self, encoding: Encoding, structure: Structure) -> Candidate | None:
        max_k = min(max(THRESHOLDS.max_eigengap_clusters, structure.best_k, self.k or 0), self.distinct_count // 4)
        X = compute_pca_scores(dequantize_columns(normalize_samples(encoding.numbers), self.seed))
        variances = X.var(axis=0)
        is_flat = (
            variances[: THRESHOLDS.max_shape_columns].sum() >= THRESHOLDS.shape_variance_fraction * variances.sum()
        )
        if not is_flat or X.shape[1] < 2 or max_k < (self.k or 2):
            return None
        report_progress("Looking for shapes")
        eigengaps, prominence_gaps = compute_eigengap_scores(X, max_k, self.seed)
        k_values = np.arange(2, max_k + 1)
        is_planar = _is_planar(encoding.numbers.shape[1])
        expects_shapes = is_planar and (
            structure.is_nonconvex or (self.encodings.are_coordinates and not structure.is_cloud)
        )
        # A plain cloud needs a gap that chance cannot explain; uniform blocks with a narrow gap have one.
        min_eigengap = THRESHOLDS.min_log_eigengap + structure.is_cloud * 20 / math.sqrt(len(X))
        has_gap = eigengaps.max() >= min_eigengap or (is_planar and structure.is_separated)
        valley_votes = (k_values == structure.best_k) * structure.is_separated * (1 + structure.is_compact / 2)
        # One unbroken strip or ring gives an eigengap too, so that much counts half.
        eigengaps -= np.minimum(eigengaps, THRESHOLDS.min_log_eigengap) / 2
        # Eigengaps shrink as k grows, for the same separation.
        scores = eigengaps + prominence_gaps + valley_votes + 0.25 * np.log(k_values)
        if not has_gap or scores.max() < THRESHOLDS.min_shape_score + 10 / math.sqrt(len(X)):
            if not expects_shapes:
                return None
            # Without clear evidence, a high k wins by chance alone.
            is_kept = (k_values <= THRESHOLDS.max_segments) | (valley_votes > 0) | (k_values == self.k)
            k_values, scores = k_values[is_kept], scores[is_kept]
        method = LearningSpeedMethod(seed=self.seed) if self.method.is_automatic else self.method
        return Candidate(encoding, method, self.k or int(k_values[scores.argmax()]), "shapes", k_values, scores)

    def choose_cloud(self, structures: _Structures) -> Candidate | None:
        """Apply if the numbers form one plain cloud, also in logarithms, and no category is a feature."""
        if self.k or not structures or self.encodings.category_count or not structures[0][1].is_cloud:
            return None
        (encoding, structure), logged = structures[0], self.encodings.weighted[0]
        if logged.options.log != encoding.options.log and _are_blobs(
            self.find_structure(logged), logged.numbers.shape[1]
        ):
            return None
        return Candidate(encoding, self.kmeans, 1, "cloud", structure.k_values, structure.evidence, structure.best_k)

    def choose_heavy_tails(self, _: _Structures) -> Candidate | None:
        """Apply if most columns have extreme values on both sides, and the clipped rows are more than one cloud."""
        if (encoding := self.encodings.robust) is None:
            return None
        clipped = clip_tails(encoding.numbers)
        structure = self.find_structure(replace(encoding, numbers=clipped))
        if structure.is_cloud and not self.k:
            return None
        # In squared distances, one extreme cell outweighs all the other columns of its row.
        kmeans = Candidate(encoding, KMeansMethod({"distance": "manhattan"}, self.seed), self.k or 2, "tails")
        return self._select_consensus_k(kmeans, [clipped[: THRESHOLDS.trial_rows]], [(encoding, structure)])[0]

    def _select_consensus_k(
        self, kmeans: Candidate, samples: list[Floats], structures: _Structures
    ) -> tuple[Candidate, int]:
        """Return `kmeans` with the best k unless k is fixed, and the largest k that `samples` support."""
        distinct_count = min(count_distinct_rows(sample, self.distinct_count) for sample in samples)
        max_k = min(distinct_count, max(2, len(samples[0]) // THRESHOLDS.min_rows_per_cluster))
        if self.k or max_k < 2:
            return kmeans, max_k
        counts = {structure.best_k for _, structure in structures if structure.is_separated and structure.is_compact}
        k_values = np.array([k for k in sorted({*THRESHOLDS.consensus_k_values, *counts}) if k <= max_k])
        scores = compute_consensus_scores(samples, k_values.tolist(), self.seed)
        # Near ties go to fewer clusters, the more so with categories, whose every combination looks like one.
        category_count, number_count = kmeans.encoding.category_count, kmeans.encoding.numbers.shape[1]
        category_fraction = category_count / max(1, category_count + number_count)
        penalties = 0.1 * np.log(k_values) + 0.5 * category_fraction * np.log(k_values / 3).clip(0)
        scores += 0.1 * np.isin(k_values, list(counts)) - penalties
        return replace(kmeans, k=int(k_values[scores.argmax()]), k_values=k_values, scores=scores), max_k

    def iterate_consensus(self, structures: _Structures) -> Iterator[Candidate]:
        samples = [encoding.X[: THRESHOLDS.trial_rows] for encoding in self.encodings.weighted]
        kmeans = Candidate(self.encodings.weighted[-1], self.kmeans, self.k or 2, "consensus")
        kmeans, max_k = self._select_consensus_k(kmeans, samples, structures)
        yield kmeans
        if not self.method.is_automatic or len(samples[0]) < THRESHOLDS.small_table_rows or kmeans.k > max_k:
            return
        encoding = self.encodings.weighted[0]
        if not encoding.category_count and suits_mixture_likelihood(encoding.numbers):
            method = LearningSpeedMethod({"form": "quadratic"}, self.seed)
            if k := self.k or select_mixture_k(encoding.X, method, min(max_k, THRESHOLDS.max_mixture_clusters)):
                mixture = replace(kmeans, encoding=encoding, method=method, k=max(k, kmeans.k), basis="likelihood")
                yield self._prefer_kmeans(mixture)
                return
        yield self.refine_kmeans(kmeans)

    def refine_kmeans(self, kmeans: Candidate) -> Candidate:
        """Return ellipsoids that start from `kmeans` alone, since other starts would seek tied values."""
        # An ellipsoid gains much likelihood by excluding a rare category, which divides the rows arbitrarily.
        if kmeans.encoding.category_count:
            return kmeans
        parameters = {"form": "quadratic", "starts": 1, "ridge": THRESHOLDS.ridge}
        return self._prefer_kmeans(replace(kmeans, method=LearningSpeedMethod(parameters, self.seed)))

    def _prefer_kmeans(self, candidate: Candidate, min_ari: float = THRESHOLDS.min_equivalent_ari) -> Candidate:
        kmeans = replace(candidate, method=self.kmeans)
        return kmeans if compute_adjusted_rand_index(kmeans.labels, candidate.labels) >= min_ari else candidate


def _is_planar(column_count: int) -> bool:
    return 1 < column_count <= THRESHOLDS.max_shape_columns


def _are_blobs(structure: Structure, column_count: int) -> bool:
    # In few columns, a group of several components may be a shape, which the next test handles better.
    max_components_per_group = 3 if structure.strength == "strong" else 1 if _is_planar(column_count) else 1.5
    are_round = structure.is_separated and structure.is_compact and not structure.is_nonconvex
    return are_round and structure.peak_k <= max_components_per_group * structure.best_k


def _are_alike(first: Labels, second: Labels | None) -> bool:
    return compute_adjusted_rand_index(first, cast(Labels, second)) >= THRESHOLDS.min_equivalent_ari
