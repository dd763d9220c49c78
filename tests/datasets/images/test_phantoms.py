from foldcube.datasets.images.phantoms import write_phantoms


def test_phantoms_are_distinct_and_depend_on_the_seed_alone(tmp_path):
    def images(name, **options):
        write_phantoms(tmp_path / name, size=32, **options)
        return {path.read_bytes() for path in (tmp_path / name).glob("*/images/*.png")}

    few, more = images("few", per_class=2), images("more", per_class=3)
    assert (len(few), len(more)) == (6, 9)
    assert few < more
    assert few.isdisjoint(images("other", per_class=2, seed=1))
