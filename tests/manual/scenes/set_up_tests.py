def arrange(scene):
    scene.before("copy:", "echo CURRENCY=EUR > ~/src/shop/.env.test")
