//! The shop's vocabulary. The brands are invented.

pub(super) const FIRST_NAMES: [&str; 24] = [
    "ava", "ben", "cleo", "dev", "ema", "finn", "gia", "hugo", "ines", "jun", "kai", "lena", "milo", "nia",
    "omar", "pia", "quin", "rosa", "sami", "tara", "uma", "vik", "wen", "zoe",
];

pub(super) const BRANDS: [&str; 19] = [
    "Norvik",
    "Aldwen",
    "Brisko",
    "Calvora",
    "Dunmere",
    "Elvatt",
    "Fennrow",
    "Gorsey",
    "Halvard",
    "Istrel",
    "Jorvane",
    "Kelmora",
    "Lundby & Oak",
    "Marrowin",
    "Orsolo",
    "Pellwick",
    "Quorra",
    "Tavrin",
    "Wexlow",
];

pub(super) struct Category {
    pub name: &'static str,
    pub styles: [&'static str; 4],
    pub products: [&'static str; 7],
}

pub(super) const CATEGORIES: [Category; 8] = [
    Category {
        name: "outdoor",
        styles: ["Trail", "Alpine", "Storm", "Ridge"],
        products: ["Jacket", "Backpack", "Tent", "Boots", "Headlamp", "Sleeping Bag", "Stove"],
    },
    Category {
        name: "kitchen",
        styles: ["Copper", "Bistro", "Nordic", "Everyday"],
        products: ["Skillet", "Knife", "Kettle", "Saucepan", "Grater", "Baking Tin", "Pepper Mill"],
    },
    Category {
        name: "audio",
        styles: ["Studio", "Wireless", "Retro", "Compact"],
        products: ["Headphones", "Speaker", "Turntable", "Microphone", "Amplifier", "Earbuds", "Radio"],
    },
    Category {
        name: "running",
        styles: ["Tempo", "Marathon", "Winter", "Track"],
        products: ["Shoes", "Shorts", "Socks", "Vest", "Watch", "Cap", "Tights"],
    },
    Category {
        name: "garden",
        styles: ["Cottage", "Balcony", "Orchard", "Heavy-Duty"],
        products: ["Spade", "Shears", "Planter", "Hose", "Gloves", "Watering Can", "Trellis"],
    },
    Category {
        name: "stationery",
        styles: ["Pocket", "Drafting", "Heritage", "Pastel"],
        products: ["Notebook", "Fountain Pen", "Planner", "Pencil Set", "Ink", "Sketchbook", "Ruler"],
    },
    Category {
        name: "cycling",
        styles: ["Gravel", "Commuter", "Aero", "Touring"],
        products: ["Helmet", "Saddle", "Pannier", "Pump", "Lock", "Jersey", "Front Light"],
    },
    Category {
        name: "home",
        styles: ["Linen", "Coastal", "Velvet", "Loft"],
        products: ["Cushion", "Throw", "Lamp", "Rug", "Curtains", "Armchair", "Footstool"],
    },
];
