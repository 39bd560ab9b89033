from contextlib import closing

from covey.store import result_cache
from covey.store.repo_paths import RepoPaths
from covey.store.result_cache import ResultCache


def test_only_the_newest_results_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(result_cache, "MOST_RESULTS", 3)
    repo = RepoPaths(tmp_path, tmp_path, tmp_path)
    for number in range(5):
        with closing(ResultCache(repo)) as cache:
            cache.keep(str(number), (), number)
    with closing(ResultCache(repo)) as cache:
        assert [cache.find(str(number), (), int) for number in range(5)] == [None, None, 2, 3, 4]
