from tests.manual.scene import hand_in


def arrange(scene):
    scene.play(
        hand_in("kanon/fakty.md", "- Marta Wrona was born in 1951.\n"),
        hand_in("kanon/poprawki.md", "- Wywiałkiewicz → Wywiałkowicz\n"),
    )
