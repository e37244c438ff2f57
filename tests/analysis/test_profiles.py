import numpy as np

from sargent import Settings, analyze, profile_clusters


def test_typical_rows_have_the_highest_similarity(shops):
    result = analyze(shops, Settings(method="kmeans", k=3))
    for cluster, rows in enumerate(profile_clusters(result).typical_rows):
        similarity = np.where(result.labels == cluster, result.similarity, -1)
        assert rows.tolist() == np.argsort(-similarity)[:5].tolist()


def test_descriptions_name_what_sets_a_cluster_apart(shops):
    _, second, third = profile_clusters(analyze(shops, Settings(method="kmeans", k=3))).descriptions
    assert "High area: median 200, against" in second and "kind is barn: 100%, against 29% overall" in second
    assert "High sales: median " in third
    assert profile_clusters(analyze(shops, Settings(k=1))).descriptions == ["All rows."]
