from charlm.errors import CharlmError
from charlm.talks import offline


def test_one_failed_download_does_not_stop_the_others(monkeypatch):
    asked = []

    def fetch(*files):
        asked.extend(files)
        if files[0].filename == "names.txt":
            raise CharlmError("No connection.")

    monkeypatch.setattr(offline, "fetch", fetch)
    problems = offline.fetch_all()
    assert problems.pop("makemore-names") == "No connection." and set(problems.values()) == {None}
    assert {"tinyshakespeare.txt", "vocab.json", "merges.txt"} <= {file.filename for file in asked}
