def arrange(scene):
    scene.before(
        "covey status",
        """
        covey role add helper runtime=command 'command=echo "No paper"; exit 1'
        task=$(covey task add "Print the letter" --role helper)
        covey dispatch --until-idle
        """,
    )
    scene.before("covey doctor --live", "covey role add writer runtime=anthropic model=claude-sonnet-5-6")
    yield
    assert "No paper" in scene.output and ": works" in scene.output
