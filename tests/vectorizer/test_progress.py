from lanewise.vectorizer.progress import finished_dumps


def test_a_dump_is_given_only_once_the_optimizer_has_moved_on(tmp_path):
    folder, log = tmp_path / "dumps", tmp_path / "log"
    log.touch()
    steps = [
        folder.mkdir,
        lambda: (folder / "9-first.ll").write_text("half"),
        lambda: (folder / "9-first.ll").write_text("whole"),
        lambda: log.write_text("the next pass"),
        lambda: (folder / "10-second.ll").write_text("cut short"),
    ]

    def is_running():
        if not steps:
            return False
        steps.pop(0)()
        return True

    assert [dump.read_text() for dump in finished_dumps(folder, log, is_running)] == ["whole"]
