"""Loopback stand-ins for the data services. All that they serve is synthetic."""

from dataclasses import dataclass

from fire_ops_tests.standins.arco import Arco
from fire_ops_tests.standins.copernicus import Cds, Ewds
from fire_ops_tests.standins.firms import Firms
from fire_ops_tests.standins.open_data import OpenData
from fire_ops_tests.standins.static import Static
from fire_ops_tests.standins.world import World

KEY = "5ecre7c0ffee5ecre7c0ffee5ecre7aa"


@dataclass
class StandIns:
    """Every service, on its own port, over one world. Set `world.now` to move today."""

    world: World

    def __enter__(self):
        self.cds, self.ewds, self.firms = (service(self.world, KEY) for service in (Cds, Ewds, Firms))
        self.open_data, self.static = OpenData(self.world), Static(self.world)
        self.arco = Arco(self.world, KEY)
        return self

    @property
    def servers(self):
        return self.cds, self.ewds, self.arco, self.firms, self.open_data, self.static

    def __exit__(self, *_):
        for server in self.servers:
            server.close()
