def arrange(scene):
    scene.env["SHOP_SECRET"] = "invented-shop-secret"
    yield
    assert "Order 8 is late" in scene.output
