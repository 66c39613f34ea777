import io

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import gnn


@pytest.fixture(scope="module")
def graph():
    """Three synthetic communities of 30 nodes."""
    return nx.planted_partition_graph(3, 30, 0.3, 0.01, seed=1)


@pytest.mark.parametrize("is_directed", [False, True])
def test_pagerank_is_that_of_networkx(is_directed):
    graph = nx.gnp_random_graph(25, 0.15, seed=2, directed=is_directed)
    nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 3 for edge in graph.edges}, "weight")
    graph.add_node(25)
    for given in (graph, nx.to_scipy_sparse_array(graph)):
        table = gnn.rank(given, from_=[0, 1], damping=0.8)
        expected = nx.pagerank(graph, 0.8, {0: 1, 1: 1}, tol=1e-12, max_iter=1000)
        assert dict(table.itertuples(index=False)) == pytest.approx(expected, abs=1e-6)


def test_vectors_and_walks_are_those_of_the_command(graph, command, tmp_path):
    edges, path = nx.to_pandas_edgelist(graph), tmp_path / "edges.csv"
    edges.to_csv(path, index=False)
    printed = np.loadtxt(io.StringIO(command("embed", path, "--dim", 8, "--walks", 2)), "float32")
    ids, vectors = gnn.embed(edges, dim=8, walks=2)
    np.testing.assert_array_equal(np.column_stack([ids, vectors]), printed)

    printed = np.loadtxt(io.StringIO(command("walk", path, "--length", 5, "--q", 2)), int).tolist()
    parts = [gnn.walk(pl.from_pandas(edges), length=5, q=2, part=f"{at}/7") for at in range(1, 8)]
    assert pl.concat(parts).rows() == list(enumerate(printed))
    last = command("walk", path, "--length", 5, "--q", 2, "--part", "7/7")
    assert np.loadtxt(io.StringIO(last), int).tolist() == parts[-1]["nodes"].to_list()


def test_a_matrix_gets_its_vectors_in_order(graph):
    matrix = nx.to_scipy_sparse_array(graph)
    ids, vectors = gnn.embed(matrix, method="netmf", dim=4)
    assert list(ids) == list(range(90))
    edges = np.column_stack(scipy.sparse.triu(matrix).nonzero())
    unordered = gnn.embed(edges, method="netmf", dim=4)
    np.testing.assert_array_equal(vectors[unordered.ids], unordered.vectors)


def test_tuples_are_nodes_and_an_oblong_matrix_is_bipartite():
    assert gnn.rank(nx.grid_2d_graph(2, 2))["node"].str.fullmatch(r"\(\d, \d\)").all()
    nodes = gnn.rank(scipy.sparse.csr_array(np.ones((1, 2))))["node"]
    assert list(nodes) == ["user:0", "item:0", "item:1"]


def test_a_tuple_names_its_node():
    grid = nx.grid_2d_graph(3, 3)
    expected = {str(node): score for node, score in nx.pagerank(grid, 0.85, {(0, 1): 1}).items()}
    for start in ((0, 1), [(0, 1)]):
        table = gnn.rank(grid, from_=start)
        assert dict(table.itertuples(index=False)) == pytest.approx(expected, abs=1e-4)


def test_an_undirected_edge_leads_both_ways():
    path = nx.path_graph(4)
    matrix = nx.to_scipy_sparse_array(path)
    for given in (path, matrix):
        table = gnn.rank(given, directed=True)
        assert dict(table.itertuples(index=False)) == pytest.approx(nx.pagerank(path), abs=1e-4)
    entries = np.column_stack(matrix.nonzero())
    assert gnn.rank(matrix, bipartite=True).equals(gnn.rank(entries, bipartite=True))


def test_the_views_of_a_graph_are_lists(graph):
    expected = gnn.rank(list(graph.edges))
    assert gnn.rank(graph.edges).equals(expected)
    assert gnn.rank(nx.MultiGraph(graph).edges, nodes=graph.nodes).equals(expected)
    assert len(gnn.rank(nx.grid_2d_graph(2, 3).edges)) == 6
    with pytest.raises(TypeError, match="not DegreeView"):
        gnn.rank(graph.degree)
    assert gnn.rank(graph, from_=graph.nodes).equals(gnn.rank(graph, from_=list(graph)))


@pytest.mark.parametrize(("job", "keyword"), [(gnn.walk, "from_"), (gnn.link, "node")])
def test_no_nodes_are_not_all_nodes(graph, job, keyword):
    with pytest.raises(gnn.SettingError, match=f"`{keyword}` is empty"):
        job(graph, **{keyword: []})


def test_features_go_by_their_index(graph):
    def labels(features, **keywords):
        return gnn.classify(graph, known, features=features, model="mlp", **keywords).table

    known = {node: node // 30 for node in graph}
    frame = pd.DataFrame(np.eye(3)[np.arange(90) // 30]).sample(frac=1, random_state=1)
    for table in (
        labels(frame),
        labels(gnn.Embedding(frame.index.to_numpy(), frame.to_numpy())),
        labels(frame.reset_index().astype(float)[::-1], features_columns=["node"]),
    ):
        assert (table["label"] == table["node"] // 30).all()


@pytest.mark.parametrize("as_labels", [dict, pd.Series])
@pytest.mark.parametrize("as_features", [np.asarray, scipy.sparse.csr_array])
def test_classify(graph, as_labels, as_features):
    known = {node: node // 30 for node in graph if node % 3}
    features = np.eye(3)[np.arange(90) // 30] + np.random.default_rng(1).normal(0, 0.3, (90, 3))
    table, report = gnn.classify(
        graph, as_labels(known), features=as_features(features), model="gcn"
    )
    assert report.metrics["accuracy"] > 0.9
    assert len(table) == 90
    assert (table["label"] == table["node"] // 30).mean() > 0.95


def test_false_turns_off_a_switch_that_is_on_by_default(graph):
    known = {node: node // 30 for node in graph}
    for given, anneals in (({}, True), ({"anneal": False}, False)):
        _, report = gnn.classify(graph, known, model="deep", epochs=2, **given)
        assert report.settings["anneal"] is anneals


def test_link(graph):
    table, report = gnn.link(graph, k=5, model="gcn")
    assert report.metrics["auc"] > 0.7
    assert len(table) == 5
    for source, target in zip(table["source"], table["target"], strict=True):
        assert source // 30 == target // 30
        assert not graph.has_edge(source, target)


def test_a_graph_without_edges_is_refused():
    with pytest.raises(gnn.DataError, match="<edges>"):
        gnn.embed(nx.Graph())


def test_any_command_takes_a_graph_with_its_weights():
    club = nx.karate_club_graph()
    expected = np.sort(nx.normalized_laplacian_spectrum(club))[:3]
    for given in (club, nx.to_scipy_sparse_array(club)):
        values = gnn.run("spectrum", given, k=3).table.iloc[:, -1]
        assert list(values) == pytest.approx(expected, abs=1e-5)
    assert sorted(gnn.run("cluster", club, method="leiden").table["node"]) == list(club)
    with pytest.raises(gnn.SettingError, match="function"):
        gnn.run("embed", club)


def test_rows_without_ids_need_nodes_in_order():
    backwards = nx.path_graph([3, 2, 1, 0])
    for keywords in ({"labels": [0, 0, 1, 1]}, {"labels": {0: 0, 3: 1}, "features": np.eye(4)}):
        with pytest.raises(gnn.DataError, match="has no ids"):
            gnn.classify(backwards, **keywords)


def test_tuned_settings_give_their_score_again(graph):
    known = {node: node // 30 for node in graph}
    best = gnn.tune_classify(graph, known, model="gcn", epochs=5, trials=3)
    report = gnn.classify(graph, known, model=best.model, **best.settings).report
    assert report.validation == best.score
    best = gnn.tune_link(graph, model="gcn", epochs=5, trials=2)
    assert gnn.link(graph, model=best.model, **best.settings).report.validation == best.score
