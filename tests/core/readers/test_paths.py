import foldlight_core as fl


def test_files_keep_the_folders_that_tell_them_apart_and_clutter_is_left_out(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.csv").write_text("nm,y\n300,1\n301,5\n302,6\n")
        (tmp_path / folder / "Thumbs.db").write_bytes(bytes(range(256)))
    (tmp_path / "map.csv").write_text("file,lot\na/1.csv,7\nb/1.csv,8\n")
    spectra = fl.read([tmp_path / "b", tmp_path / "a" / "1.csv"], sheet=tmp_path / "map.csv")
    assert sorted(spectra.meta.select("file", "lot").rows()) == [("a/1.csv", 7), ("b/1.csv", 8)]
