from charlm.errors import CharlmError
from charlm.talks import offline


def test_one_failed_download_does_not_stop_the_others(monkeypatch):
    asked = []

    def fetch(*files):
        asked.extend(files)
        if files[0].filename == "names.txt":
            raise CharlmError("No connection.")

    monkeypatch.setattr(offline, "fetch", fetch)
    assert offline.fetch_all() == {"makemore-names": "No connection.", "shakespeare": None, "GPT-2's tokenizer": None}
    assert len(asked) == 4
