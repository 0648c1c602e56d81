"""State folders that an earlier version wrote for one script."""
import tarfile

from harness import Test


class KeptState(Test):
    def keep(self, archive, script, lines, **config):
        daemon = self.serve(script, state="state", **config)
        daemon.feed(lines)
        daemon.stop()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def unpack(self, archive):
        with tarfile.open(archive) as tar:
            tar.extractall(self.folder)

    def resume(self, script, **config):
        daemon = self.serve(script, state="state", **config)
        self.assertNotRegex(daemon.log.read_text(), "afresh|another plan")
        return daemon
