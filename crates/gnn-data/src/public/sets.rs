//! The registry. Every address names a commit, so that its bytes cannot change.

use super::Distribution::{Folder, Makers, Zip};
use super::Kind::{Graph, Graphs, Interactions};
use super::Use::{Data, Features, Items, Labels};
use super::{PublicFile, PublicSet};

macro_rules! github {
    ($repository:literal, $commit:literal $(, $folder:literal)?) => {
        concat!("https://raw.githubusercontent.com/", $repository, "/", $commit $(, "/", $folder)?)
    };
}

const MOVIELENS: &str = "research use; copies and commerce need permission";

#[rustfmt::skip]
pub(super) const ALL: &[PublicSet] = &[
    PublicSet {
        name: "gowalla",
        kind: Interactions,
        summary: "check-ins, in the split of the LightGCN paper",
        licence: "not stated",
        credit: "Cho, Myers and Leskovec (2011); Liang et al. (2016); split by Wang et al. (2019)",
        example: "gnn train @gowalla --test @gowalla/test.txt",
        supply: Folder(github!("gusye1234/LightGCN-PyTorch", "947ca2b3b1d2d3545b114145710cb06c4e57b3d2", "data/gowalla")),
        files: &[
            PublicFile::new("train.txt", 4_633_414, "7244696fdeb23911319cf7b689f2e15a3c4c92549c873a5677b44e3f13cc3e62")
                .lists().used_as(&[Data]),
            PublicFile::new("test.txt", 1_372_559, "099a2a73924e4b754dc6efd730d764f492321b53c38eb93298850c83acf57be3")
                .lists(),
        ],
    },
    PublicSet {
        name: "lastfm-lightgcn",
        kind: Interactions,
        summary: "plays of artists, split; friends",
        licence: "not stated; from hetrec2011-lastfm, so non-commercial",
        credit: "Cantador, Brusilovsky and Kuflik (2011); Last.fm; the LightGCN-PyTorch authors",
        example: "gnn train @lastfm-lightgcn --test @lastfm-lightgcn/test1.txt",
        supply: Folder(github!("gusye1234/LightGCN-PyTorch", "947ca2b3b1d2d3545b114145710cb06c4e57b3d2", "data/lastfm")),
        files: &[
            PublicFile::new("data1.txt", 579_727, "c82af3228cbbda2f55a39244de09ed93292894f1d0d9f1908ebb57e27598fded")
                .used_as(&[Data]),
            PublicFile::new("test1.txt", 144_867, "de4417c0e6123284ce59a0934bcf5288ec1ec8774a18a1eef453c9952dfa48f9"),
            PublicFile::new("trustnetwork.txt", 249_214, "5b5bd7cbe4d22f3cd333dbfc7ec4b995cb2bdb28d95b0e9c5fc5607079f7b69e"),
        ],
    },
    PublicSet {
        name: "hetrec2011-lastfm",
        kind: Interactions,
        summary: "plays of artists, with names; friends",
        licence: "non-commercial use",
        credit: "Cantador, Brusilovsky and Kuflik (2011); Last.fm",
        example: "gnn train @hetrec2011-lastfm --items @hetrec2011-lastfm",
        supply: Folder(github!("Yaliang/last.fm-recommender", "011da503e2553ab3d9a9979037cc3371fc178102", "hetrec2011-lastfm-2k")),
        files: &[
            PublicFile::new("user_artists.dat", 1_203_619, "edbb24b56424eadec8fbe60f05037749360ea4bef7e51821ca96fb4b1c5b38dc")
                .used_as(&[Data]),
            PublicFile::new("artists.dat", 1_925_878, "08284fa8ec3914ed97500ca389316fb964a25c886225b5f65b3ff36ba17c22ba")
                .used_as(&[Items]),
            PublicFile::new("user_friends.dat", 226_129, "5c6e9f9e1fb544a1dd2144fa861d5c5fcf26ec8e3fd3cac759a520677f9291b9"),
            PublicFile::new("readme.txt", 4_463, "44c38757b3a24e68e844ac60c97ba7fd8e0f691cf1b00e9cf6bd8854df0dd64a"),
        ],
    },
    PublicSet {
        name: "ml-latest-small",
        kind: Interactions,
        summary: "MovieLens stars of 2018, with times and titles",
        licence: "research use; copies keep these terms; commerce needs permission",
        credit: "GroupLens; Harper and Konstan (2015)",
        example: "gnn train @ml-latest-small --items @ml-latest-small",
        supply: Zip(
            github!("aramki/movieRatings", "5fc6d945f130e83a8924b6ba11a5a75a9efc16e8"),
            PublicFile::new("ml-latest-small.zip", 994_178, "859da233c6929ebc9202e9516cdefa8a3c695aef67d1878249d6036c3513c023"),
        ),
        files: &[
            PublicFile::new("ratings.csv", 2_483_723, "aa289ca83157595d0df6aea1be6a4ded676ddc4385472e8313a8ed9805352646")
                .used_as(&[Data]),
            PublicFile::new("movies.csv", 494_431, "5a5f32dd9bb3797b8e728a1b98958789d2b13f294a69fdfbc5727f8a9611aa07")
                .used_as(&[Items]),
            PublicFile::new("README.txt", 8_342, "63d22ac138e80fae37021797ed8e1b9424b5239dc576a137422adf783ae3f404"),
        ],
    },
    PublicSet {
        name: "ml-100k",
        kind: Interactions,
        summary: "MovieLens 100K stars, in five folds",
        licence: MOVIELENS,
        credit: "GroupLens; Harper and Konstan (2015)",
        example: "gnn train @ml-100k/u1.base --test @ml-100k/u1.test --task rating",
        supply: Makers("ml-100k.zip at https://grouplens.org/datasets/movielens/"),
        files: &[
            PublicFile::new("u.data", 1_979_173, "06416e597f82b7342361e41163890c81036900f418ad91315590814211dca490")
                .used_as(&[Data]),
            PublicFile::new("u.item", 236_344, "553841ebc7de3a0fd0d6b62a204ea30c1e651aacfb2814c7a6584ac52f2c5701")
                .latin1().used_as(&[Items]),
            PublicFile::new("u1.base", 1_586_544, "ce253ec86c448b44fb3ba9a30d12dcfc2e9210cbde71efada3730c22e9ac212a"),
            PublicFile::new("u1.test", 392_629, "18c6014a4b2c7324f250a63f8904a7b16b2b19f911129e346141507b0cbac950"),
            PublicFile::new("u2.base", 1_583_948, "6c06f0b5df4b256da1a994f3ac66edc8da4d3f09bc9282df6b14d893366d703e"),
            PublicFile::new("u2.test", 395_225, "4de658d1e04ed9104629509a2e2528fce833ac8e048280183f1df167632038c3"),
            PublicFile::new("u3.base", 1_582_546, "afdc155c291c6edc41c0407e39d7462eb98d341e064f0b0a12175b80b3c4af5d"),
            PublicFile::new("u3.test", 396_627, "0f548b51c78327de4c156461d3e430b7e5579fe2b5681586a59416e48fd35f6d"),
            PublicFile::new("u4.base", 1_581_878, "219f0f4d40dfe9c5141d425f53fa91ee23ed275f14e280bbf1b50117afb064ca"),
            PublicFile::new("u4.test", 397_295, "7c02ad0a1e7ab1083c8b9d4b627203a051dd7b5eab46d99fa44de33470de8db9"),
            PublicFile::new("u5.base", 1_581_776, "a9574e59ce961eec2121627760b6e9b0974ce1637b3fe69ac32cb14a4bfab485"),
            PublicFile::new("u5.test", 397_397, "351cc52e0d15b6c721466276fc24671d40936899e3d01fadeaf312915b8c5634"),
        ],
    },
    PublicSet {
        name: "ml-1m-implicit",
        kind: Interactions,
        summary: "part of MovieLens 1M without stars, split",
        licence: MOVIELENS,
        credit: "GroupLens; Harper and Konstan (2015); split by Lee, Kim and Shin (2024)",
        example: "gnn train @ml-1m-implicit --valid @ml-1m-implicit/valid.txt --test @ml-1m-implicit/test.txt",
        supply: Makers("data/ml-1m in https://github.com/geon0325/LightGCNpp (commit a394f79), under the terms at https://grouplens.org/datasets/movielens/"),
        files: &[
            PublicFile::new("train.txt", 2_499_831, "dfa3a7a866feade29ca5722ac0423c1b0317ac1f6ad38a55fc1a7ceeb9cee3bb")
                .lists().used_as(&[Data]),
            PublicFile::new("valid.txt", 367_878, "429fe0d750b304677898d7eeb1080764bbf06550b94c9508b8cc8cd0573e3dfc")
                .lists(),
            PublicFile::new("test.txt", 718_939, "0d58f78bbf606f401aec2efe3f519b945c458c8398955f986e03b880fbbd16a6")
                .lists(),
        ],
    },
    PublicSet {
        name: "hin-amazon",
        kind: Interactions,
        summary: "stars, with brands, categories and views",
        licence: "not stated",
        credit: "McAuley et al.; prepared by Binbin Hu",
        example: "gnn train @hin-amazon --model disenhan --relation item:brand:brand=@hin-amazon/item_brand.dat",
        supply: Folder(github!("librahu/HIN-Datasets-for-Recommendation-and-Network-Embedding", "cc05c484b628b08237f0a876fcebf99d736ccbea", "Amazon")),
        files: &[
            PublicFile::new("user_item.dat", 4_188_782, "d14fcc5b04f0d701d326149bc4f18d471156f189ff1f4d0fefa14511c4cb42c8")
                .used_as(&[Data]),
            PublicFile::new("item_brand.dat", 19_602, "65f4eaddff343a365ad474a6841bbaf541af1b2d96081c4adaeeeb8a7a8a313b"),
            PublicFile::new("item_category.dat", 36_352, "17b9158f777fbb0b8b035a9b675c2f7d2e9f7ad81f34919d3e6db4289c9dc6bf"),
            PublicFile::new("item_view.dat", 52_260, "42b1aec0a0eb9d71a265efb491dd951b523723637bb18f80f87c72d4fa6819da"),
        ],
    },
    PublicSet {
        name: "hin-movielens",
        kind: Interactions,
        summary: "MovieLens 100K with genres, ages and jobs",
        licence: MOVIELENS,
        credit: "GroupLens; Harper and Konstan (2015); prepared by Binbin Hu",
        example: "gnn train @hin-movielens --model disenhan --relation item:genre:genre=@hin-movielens/movie_genre.dat",
        supply: Makers("Movielens in https://github.com/librahu/HIN-Datasets-for-Recommendation-and-Network-Embedding (commit cc05c48), under the terms at https://grouplens.org/datasets/movielens/"),
        files: &[
            PublicFile::new("user_movie.dat", 1_979_173, "06416e597f82b7342361e41163890c81036900f418ad91315590814211dca490")
                .used_as(&[Data]),
            PublicFile::new("movie_genre.dat", 19_030, "df9197939345af429b20e1487e600518b4c4238bde5ce5296c3c013020faa450"),
            PublicFile::new("user_age.dat", 5_550, "a961078e511b9a91cdb2639e20b4e067a7af1df1e0382154d13e5af731e1b1ef"),
            PublicFile::new("user_occupation.dat", 5_871, "2b687725d7061ec9ead69c5b3284a6f8d2ef766e499be586a06d20487e10bf52"),
        ],
    },
    PublicSet {
        name: "hin-yelp",
        kind: Interactions,
        summary: "stars, with cities, categories and friends",
        licence: "not stated",
        credit: "Yelp; prepared by Binbin Hu",
        example: "gnn train @hin-yelp --model disenhan --relation item:city:city=@hin-yelp/business_city.dat",
        supply: Folder(github!("librahu/HIN-Datasets-for-Recommendation-and-Network-Embedding", "cc05c484b628b08237f0a876fcebf99d736ccbea", "Yelp")),
        files: &[
            PublicFile::new("user_business.dat", 2_490_385, "d57853e95c3f49f0060f31ee9365ab3fffe1010999c76863c3cd9628b91e994d")
                .used_as(&[Data]),
            PublicFile::new("user_user.dat", 2_015_188, "d360f88f66b7ba9a1fd460b8c414dba1bec6489773283083a614a77925bcaaed"),
            PublicFile::new("user_compliment.dat", 728_264, "e7f5c15155bf0843e3bdf9fb4743bb3ebf76826b4108e9e194fd637e0bb05ed6"),
            PublicFile::new("business_city.dat", 145_353, "09c009dfa16709aff52de4831b9cb30f45a16dcfce1db06858d54af6ef5f7d1e"),
            PublicFile::new("business_category.dat", 439_981, "d3c1499e406c0a842b3c08c478ffe7bf26a8758b630e0b056d0f4bcf18c01a5b"),
        ],
    },
    PublicSet {
        name: "blogcatalog",
        kind: Graph,
        summary: "friendships of bloggers, with their interests",
        licence: "not stated",
        credit: "Tang and Liu (2009)",
        example: "gnn embed @blogcatalog --out v.tsv && gnn probe v.tsv --labels @blogcatalog",
        supply: Folder(github!("PaddlePaddle/PGL", "6dbb47c4559352ea1b1e327ee0039c47095583af", "pgl/data/BlogCatalog")),
        files: &[
            PublicFile::new("edges.csv", 3_263_176, "85941eb8e48830f3b8fbc948ea1023b902e92d048d1ce71acd07069776a2f59b")
                .used_as(&[Data]),
            PublicFile::new("group-edges.csv", 108_317, "6356302d43807876c7743f83b53e2a6c3cd9589350e4129a1d89e1df0e3efacd")
                .used_as(&[Labels]),
        ],
    },
    PublicSet {
        name: "ppi-homo-sapiens",
        kind: Graph,
        summary: "interactions of human proteins",
        licence: "not stated; the repository's is MIT",
        credit: "BioGRID; Grover and Leskovec (2016); text form by Zhang et al. (2019)",
        example: "gnn link @ppi-homo-sapiens",
        supply: Folder(github!("THUDM/ProNE", "873630a5943f3eba8f4bbc9751fdf16af98d2171", "data")),
        files: &[
            PublicFile::new("edges.tsv", 365_887, "853faf8f8f9705d0ccf2f12db80277cc779ccef04ba6a8703671138dca76796a")
                .originally("PPI.ungraph").used_as(&[Data]),
        ],
    },
    PublicSet {
        name: "cora-linqs",
        kind: Graph,
        summary: "citations, with words and topics; no split",
        licence: "not stated",
        credit: "McCallum et al. (2000); Sen et al. (2008)",
        example: "gnn classify @cora-linqs --features @cora-linqs --labels @cora-linqs",
        supply: Folder(github!("tkipf/pygcn", "1600b5b748b3976413d1e307540ccc62605b4d6d", "data/cora")),
        files: &[
            PublicFile::new("cora.cites", 69_928, "ec1a372391b7f0f60a6aff0084e8abd8f19f0faa7e1f2441a41c492042d5945e")
                .used_as(&[Data]),
            PublicFile::new("cora.content", 7_823_427, "b8ebed0fd45e53995abafd1b70cf6a9fcc8f86abc5826d69b97fe6ca46e9c8ee")
                .used_as(&[Labels, Features]),
        ],
    },
    PublicSet {
        name: "MUTAG",
        kind: Graphs,
        summary: "188 molecules in two classes",
        licence: "not stated",
        credit: "Debnath et al. (1991); Kriege and Mutzel (2012); Morris et al. (2020)",
        example: "gnn classify-graphs @MUTAG",
        supply: Folder(github!("ysig/GraKeL", "24d496d8dac448bd520ac8d83b571fbaafc0db71", "grakel/tests/data/MUTAG")),
        files: &[
            PublicFile::new("MUTAG_A.txt", 76_940, "d9656ca7493f3445d737c711710bb36fd432dddd1c0ea32e1d4713c86ebd28e2"),
            PublicFile::new("MUTAG_graph_indicator.txt", 11_532, "7d520a4d6c7961c0cdeabe076d8fe27e795b6d373485c9a2b744987e560a2056"),
            PublicFile::new("MUTAG_graph_labels.txt", 439, "a1518ea39ba3426bd42f57396b9c4baffe68e9adc718caeeab0119c6591a5f2c"),
            PublicFile::new("MUTAG_node_labels.txt", 6_742, "678f429965490e84dd27713017538c995fc05d1621beac910848b600015ee863"),
        ],
    },
    PublicSet {
        name: "PROTEINS",
        kind: Graphs,
        summary: "1,113 proteins in two classes",
        licence: "not stated",
        credit: "Dobson and Doig (2003); Borgwardt et al. (2005); Morris et al. (2020)",
        example: "gnn classify-graphs @PROTEINS",
        supply: Folder(github!("bknyaz/graph_nn", "42424688d23f34f6b6e9b4c110f3381c02198312", "data/PROTEINS")),
        files: &[
            PublicFile::new("PROTEINS_A.txt", 2_022_990, "4c4b33e272fc95cac6d27ed6d5d12b9a852c8610e91fff59f8f0dbdd5a20df67"),
            PublicFile::new("PROTEINS_graph_indicator.txt", 169_673, "8d4ff1e852a5c28561e9bffb44cf9490bc552b13a3b6156dd12dc7f44e9afc4a"),
            PublicFile::new("PROTEINS_graph_labels.txt", 2_226, "c0ef9810c440775252872318d0c8adc385588e14bc4c47a2c34aa96ee3c7cdcd"),
            PublicFile::new("PROTEINS_node_labels.txt", 86_942, "f758e8ad3d6e3c026b50833d75f6f90735b94eb3345e4243707f495ca8afea8d"),
            PublicFile::new("PROTEINS_node_attributes.txt", 478_190, "54eef829abb37e458a5fbf3a3c581e48e5810e220463c2cd951856b9ceb08f07"),
        ],
    },
];
