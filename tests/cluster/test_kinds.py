from cluster.kinds import BY_SPELLING, KINDS, owned_kinds


def test_the_table_agrees_with_the_api_server(bot):
    reader = bot.context().reader
    for kind in KINDS.values():
        served = reader.resource(kind.resource)
        assert (served.kind, served.qualified, "scale" in served.subresources) == (
            kind.name,
            kind.resource,
            kind.scales,
        )


def test_no_spelling_means_two_kinds():
    assert all(BY_SPELLING[spelling] is kind for kind in KINDS.values() for spelling in kind.spellings)


def test_what_a_kind_owns_is_followed_down_to_pods():
    assert [owned_kinds(kind) for kind in ("CronJob", "Pod", "Widget")] == [("Job", "Pod"), (), ()]
