// Edge lists as data frames, spreadsheets and graph collections save them.
#include "io/files.hpp"

#include <map>
#include <utility>

namespace {

using Adjacency = sd::CsrMatrix<double>;
using Links = std::map<std::pair<int, int>, double>;
using Names = std::vector<std::string>;

template <class Result = Adjacency>
Result edges_of(const std::string& text, const sd::EdgeListOptions& options = {}) {
  const test::ScratchFolder folder;
  return sd::read_edge_list<Result>(folder.file(text, "g.txt"), options);
}

Links links_of(const Adjacency& graph) {
  Links links;
  for (int row = 0; row < graph.rows(); ++row) {
    for (int k = graph.offsets()[row]; k < graph.offsets()[row + 1]; ++k) {
      links[{row, graph.indices()[k]}] = graph.values()[k];
    }
  }
  return links;
}

struct BadEdges {
  const char* text;
  const char* line;
  const char* cause;
};

} // namespace

TEST_CASE("An edge list is read however it was saved", "[io]") {
  for (const char* text :
       {"3 7\n7 20\n20 3\n3 20\n", "# Nodes: 3 Edges: 4\r\n3\t7\r\n7\t20\r\n20\t3\r\n3\t20",
        "\xef\xbb\xbf  3 7 # first\r\r% more\r+7 20.0\r2e1 3\r3 20\r",
        "sep=,\n\"# votes, 2008\"\nfrom,to\n3,7\n7, 20\n,\n\"20\",\"3\"\n3,20,\n",
        "\"3\"\t\"7\"\n\"7\"\t\"20\"\n20\t3\n3\t20\n", "3,7 # first\n7,20\n20,3\n3,20\n\x1a",
        "3;7;1\n7;20;1.\n20;3;1D0\n3;20;1\n", "3\t7\n7 20\n\t20\t\t3\n3\t20\n",
        "Source Target Weight\n3 7 0.25\n7 20 1\n20 3 1\n3 20 1\n3 7 .75\n"}) {
    CAPTURE(text);
    const Adjacency graph = edges_of(text);
    CHECK(graph.rows() == 21);
    CHECK(links_of(graph) == Links{{{3, 7}, 1}, {{7, 20}, 1}, {{20, 3}, 1}, {{3, 20}, 1}});
  }
  CHECK(edges_of("# Nodes: 0 Edges: 0\n").rows() == 0);
  CHECK(edges_of("source,target\n").rows() == 0);
  CHECK(edges_of("# Nodes: 9 Edges: 1\n0 1\n").rows() == 9);
}

TEST_CASE("The columns of an edge list are found by their headings", "[io]") {
  for (const char* text : {
           "\tsource\ttarget\n0\t5\t6\n1\t6\t7\n",
           ",source,target\n0,5,6\n1,6,7\n",
           ",0,1\n0,5,6\n1,6,7\n",
           ",Unnamed: 0,a,b\n0,0,5,6\n1,1,6,7\n",
           "\"from\" \"to\"\n\"1\" 5 6\n\"2\" 6 7\n",
           "\"\",\"V1\",\"V2\"\n\"1\",5,6\n\"2\",6,7\n",
           "edge_id,source_id,target_id\n0,5,6\n1,6,7\n",
           "edge_id,source_id,target_id,note,year\n0,5,6,\"a, \"\"b\"\"\nc\",1999\n1,6,7,,2001\n",
           "target_id,edge_id,source_id\n6,0,5\n7,1,6\n",
           "source,target,timestamp\n5,6,1289241911\n6,7,1289241912\n",
           "Source,Target,Type,Id,Label,timeset,Weight\n5,6,Directed,0,,,1\n6,7,Directed,1,,,1\n",
           ":END_ID(Page),:TYPE,id:START_ID(Page)\n6,LINKS,5\n7,LINKS,6\n",
           ":START_ID|:END_ID\n5|6\n6|7\n",
           "My graph\n\nsource target\n5 6\n6 7\n",
           "Links from page to page\n\nfrom to\n5 6\n6 7\n",
           "Exported in 2024,\n,\nod,do\n5,6\n6,7\n",
           "начало;конец\n5;6\n6;7\n",
           "起点 终点\n5 6\n6 7\n",
           "From Node\tTo Node\n5\t6\n6\t7\n",
           "i,j,v\n5,6,1\n6,7,1\n",
           "x,y,z\n5,6,1.0\n6,7,1.0\n",
           "trip_id,from_station_id,to_station_id\n10,5,6\n20,6,7\n",
           "trip_id,start_time,start_station_id,end_station_id\n10,9,5,6\n20,9,6,7\n",
           "rel_id,parent_id,child_id\n10,5,6\n20,6,7\n",
           "link_id,a,b\n10,5,6\n20,6,7\n",
           "link_no,init_node,term_node\n10,5,6\n20,6,7\n",
           "created_at,a,b\n10,5,6\n20,6,7\n",
           "编号,source,target\n10,5,6\n20,6,7\n",
           "target_paper_id,source_paper_id\n6,5\n7,6\n",
           "to_account,from_account\n6,5\n7,6\n",
           "start,end\n5,6\n6,7\n",
           "edge_id,source_id,target_id,lanes,speed\n0,5,6,2,50\n1,6,7,4,80\n",
           "source,target,created_at\n5,6,10\n6,7,20\n",
           "source,target,eventTime\n5,6,10\n6,7,20\n",
           "source,target,start_date\n5,6,2024-01-02\n6,7,2024-01-03\n",
           "source,target,seen\n5,6,2024-01-02\n6,7,2024-01-03\n",
           "source,target,day\n5,6,10\n6,7,20\n",
           "source,target,edge_type\n5,6,2\n6,7,3\n",
           "#,a,b\n1,5,6\n2,6,7\n",
           "#\ta\tb\n1\t5\t6\n2\t6\t7\n",
           "#####\n#comment\n# FromNodeId\tToNodeId\n5\t6\n#8\t9\n### part 2\n6\t7\n",
           "5\t\t6\n6\t\t7\n",
           "5\t\t6\n000000006\t7\n",
           "# target source\n6 5\n7 6\n",
           "source,target\n5,6\nsource,target\n6,7\n",
           "5 6 {}\n6 7 {'color': 'dark red', 'size': 3}\n",
       }) {
    CAPTURE(text);
    CHECK(links_of(edges_of(text)) == Links{{{5, 6}, 1}, {{6, 7}, 1}});
  }
  CHECK(links_of(edges_of("0,1\n5,6\n6,7\n")) == Links{{{0, 1}, 1}, {{5, 6}, 1}, {{6, 7}, 1}});
  CHECK(links_of(edges_of("0,1\n5,6\n", {.has_headings = true})) == Links{{{5, 6}, 1}});
  CHECK(links_of(edges_of("a,b,c,d\n1,2,3,4\n",
                          {.source_column = "d", .target_column = "1", .weight_column = "b"})) ==
        Links{{{4, 1}, 2}});
}

TEST_CASE("Weights are read as spreadsheets and NetworkX write them", "[io]") {
  for (const char* text : {"source,target,weight\n0,1,\"1,250.25\"\n1,2,\"2,000\"\n",
                           "w;from;to\n1.250,25;0;1\n2.000;1;2\n", "0;1;1250,25\n1;2;2 000\n",
                           "a,b,c\n0,1,1250.25\n1,2,2e3\n",
                           "source,target,affinity,year\n0,1,1250.25,1999\n1,2,2000,2001\n",
                           "source,target,probability,time\n0,1,1250.25,1\n1,2,2000,2\n",
                           "affinity,source,target\n1250.25,0,1\n2000,1,2\n",
                           "source,target,paid\n0,1,1250.25\n1,2,2000\n",
                           "0 1 {\"weight\": 1250.25}\n1 2 {\"a\": 1, \"weight\": 2000}\n",
                           "0 1 {'weight': 1250.25}\n1 2 {'a': 1, 'weight': np.int64(2000)}\n"}) {
    CAPTURE(text);
    CHECK(links_of(edges_of(text)) == Links{{{0, 1}, 1250.25}, {{1, 2}, 2000}});
  }
  CHECK(edges_of("x,y,z\n5,6,2\n", {.source_column = "x", .target_column = "y"}).at(5, 6) == 2);
  CHECK(edges_of("0,1,\u22124.5\n").at(0, 1) == -4.5);
  CHECK(edges_of("0,1,5,1289241911\n", {.pattern = true}).at(0, 1) == 1);
  CHECK(edges_of("0,1,5,1289241911\n", {.weight_column = "3"}).at(0, 1) == 5);
}

TEST_CASE("Nodes are renumbered only for a caller who takes their numbers", "[io]") {
  std::vector<std::int64_t> numbers;
  CHECK(links_of(edges_of("3 1\n", {.node_numbers = &numbers})) == Links{{{1, 0}, 1}});
  CHECK(numbers == std::vector<std::int64_t>{1, 3});
  CHECK(edges_of("5 9223372036854775807\n", {.node_numbers = &numbers}).rows() == 2);
  CHECK(numbers == std::vector<std::int64_t>{5, 9'223'372'036'854'775'807});
  CHECK(edges_of("2 0\n", {.keep_numbers = true, .node_numbers = &numbers}).rows() == 3);
  CHECK(numbers.empty());
  test::check_throws<sd::LimitError>([] { edges_of("5 90000000000\n"); },
                                     {"g.txt", "std::int64_t", ".node_numbers"});
  test::check_throws<sd::LimitError>([] { edges_of("5 2000000000\n"); }, {"MiB", ".node_numbers"});
  test::check_throws<sd::ParseError>([] { edges_of("5 9223372036854775807\n"); }, {"line 1:"});
}

TEST_CASE("Named nodes are read for a caller who takes their names", "[io]") {
  Names names;
  for (const char* text :
       {"ann bob\nbob cy\n", "ann,bob\nbob,cy\n", "ann,bob\u00a0\nbob,cy\n",
        "to,from\nbob,ann\ncy,bob\n", "ann bob {}\nbob cy {}\n", ",a,b\n0,ann,bob\n1,bob,cy\n",
        "who,whom,times\nann,bob,1\nbob,cy,1\n"}) {
    CAPTURE(text);
    CHECK(links_of(edges_of(text, {.node_names = &names})) == Links{{{0, 1}, 1}, {{1, 2}, 1}});
    CHECK(names == Names{"ann", "bob", "cy"});
  }
  (void)edges_of("from,to\nNew York,\"Lee, \"\"A\"\"\"\n#tag,NA\n007,7\n", {.node_names = &names});
  CHECK(names == Names{"New York", "Lee, \"A\"", "#tag", "NA", "007", "7"});
  CHECK(links_of(edges_of("10 9\n9.0 1e+05\n", {.node_names = &names})) ==
        Links{{{1, 0}, 1}, {{0, 2}, 1}});
  CHECK(names == Names{"9", "10", "100000"});
  (void)edges_of(std::string("\xff\xfe\x34\x04 \0\x36\x04\n\0", 10), {.node_names = &names});
  CHECK(names == Names{"д", "ж"});

  const char* const doubtful = "person,friend\nann,bob\n";
  test::check_throws<sd::ParseError>([&] { edges_of(doubtful, {.node_names = &names}); },
                                     {"line 1:", ".has_headings"});
  CHECK(edges_of(doubtful, {.node_names = &names, .has_headings = true}).nnz() == 1);
  CHECK(edges_of(doubtful, {.node_names = &names, .has_headings = false}).nnz() == 2);
  test::check_throws<sd::ParseError>(
      [&] { edges_of("from,to\n1,2\nNA,3\n", {.node_names = &names}); }, {"line 3:", "'NA'"});
}

TEST_CASE("A name may look like a comment, a heading or a missing value", "[io]") {
  Names names;
  for (const auto& [text, expected] : std::initializer_list<std::pair<const char*, Names>>{
           {"source,target\n#1,#2\n#2,#3\nx,y\n", {"#1", "#2", "#3", "x", "y"}},
           {"source,target\n#me too,b\n# a, b\n#comment\n%rate,b\n", {"#me too", "b", "%rate"}},
           {"#ai,#ml\n#ml,dl\nx,y\n", {"#ai", "#ml", "dl", "x", "y"}},
           {"#ai,#ml\n#ml,#dl\n", {"#ai", "#ml", "#dl"}},
           {"#comment\n# FromNodeId\tToNodeId\na\tb\nc\td\n", {"a", "b", "c", "d"}},
           {"# made, today\nto_account,from_account\nb,a\n", {"a", "b"}},
           {"u v {'weight': 2}\nv w {'weight': 3}\n", {"u", "v", "w"}},
           {"u v\nv w\n", {"u", "v", "w"}},
           {"i j\nj k\n", {"i", "j", "k"}},
           {"\"from\",\"to\"\n\"ann\",\"NA\"\n", {"ann", "NA"}}}) {
    CAPTURE(text);
    (void)edges_of(text, {.node_names = &names});
    CHECK(names == expected);
  }
  CHECK(edges_of("#ai,#ml\n#ml,dl\nx,y\n", {.node_names = &names, .has_headings = false}).nnz() ==
        3);
  for (const BadEdges& bad : std::initializer_list<BadEdges>{
           {"gene1 gene2\nTP53 MDM2\nMDM2 X\n", "line 1:", ".has_headings"},
           {"source sink\nsink tap\n", "line 1:", ".has_headings"},
           {"#ai #ml\nx y\n", "line 1:", "a comment or an edge"},
           {"from,to\n5,6\n#6,7\n", "line 3:", "a comment or an edge"},
           {"from,to\na,b\n#####,c\n", "line 3:", "'#####'"},
           {"\"from\",\"to\"\n\"ann\",NA\n", "line 2:", "missing value"}}) {
    CAPTURE(bad.text);
    test::check_throws<sd::ParseError>([&] { edges_of(bad.text, {.node_names = &names}); },
                                       {bad.line, bad.cause});
  }
}

TEST_CASE("Edge lists that are read together give a node one row", "[io]") {
  const test::ScratchFolder folder;
  const std::vector paths{folder.file("0 1\n1 3\n", "a.txt"), folder.file("0 2\n2 9\n", "b.txt")};
  CHECK(sd::read_edge_lists<Adjacency>(paths)[0].rows() == 10);
  std::vector<std::int64_t> numbers;
  const auto graphs = sd::read_edge_lists<Adjacency>(paths, {.node_numbers = &numbers});
  CHECK(numbers == std::vector<std::int64_t>{0, 1, 2, 3, 9});
  CHECK(graphs[0].rows() == 5);
  CHECK(links_of(graphs[0]) == Links{{{0, 1}, 1}, {{1, 3}, 1}});
  CHECK(links_of(graphs[1]) == Links{{{0, 2}, 1}, {{2, 4}, 1}});
}

TEST_CASE("An undirected edge is stored once in each direction", "[io]") {
  const std::string edges = "0 1 2\n1 1 3\n1 2 4\n2 1 4\n";
  const test::Rows<double> both{{0, 2, 0}, {2, 3, 4}, {0, 4, 0}};
  CHECK(test::rows_of(edges_of("# Undirected graph: g.txt\n" + edges)) == both);
  CHECK(test::rows_of(edges_of(edges, {.undirected = true})) == both);
  CHECK(edges_of("# Undirected graph\n" + edges, {.undirected = false}).nnz() == 4);
  CHECK(edges_of("# Directed graph (not undirected)\n" + edges).nnz() == 4);
  CHECK(links_of(edges_of("Source,Target,Type\n0,1,Undirected\n1,2,Directed\n")) ==
        Links{{{0, 1}, 1}, {{1, 0}, 1}, {{1, 2}, 1}});
  test::check_throws<sd::ParseError>([] { edges_of("4 5 2\n5 4 3\n", {.undirected = true}); },
                                     {"between 4 and 5"});
}

TEST_CASE("KONECT's comments give a graph's kind and size, and its nodes count from 1", "[io]") {
  using Rows = test::Rows<double>;
  const auto read = [](const char* text) { return test::rows_of(edges_of(text)); };
  CHECK(read("% sym unweighted\n1 2\n2 3\n") == Rows{{0, 1, 0}, {1, 0, 1}, {0, 1, 0}});
  CHECK(read("% bip unweighted\n1 1\n2 3\n") == Rows{{1, 0, 0}, {0, 0, 1}});
  CHECK(read("% bip posweighted\n% 1 2 3\n1 2 5\n") == Rows{{0, 5, 0}, {0, 0, 0}});
  CHECK(read("% asym positive\n1 2 3\t1082040961\n2 1\n") == Rows{{0, 3}, {1, 0}});
  CHECK(read("% sym positive\n1 2\n2 1\n2 1\n") == Rows{{0, 3}, {3, 0}});
  CHECK(edges_of("% asym unweighted\n0 2\n", {.keep_numbers = true}).at(0, 2) == 1);
}

TEST_CASE("A doubtful edge list is refused with its line", "[io]") {
  for (const BadEdges& bad : std::initializer_list<BadEdges>{
           {"", "line 1:", "no edges"},
           {"# Nodes: 9 Edges: 99999999999\n0 1\n", "line 2:", "promised but 1 found"},
           {"% sym unweighted\n% 2 3 3\n1 2\n", "line 3:", "promised but 1 found"},
           {"% sym unweighted\n0 1\n", "line 2:", "counts from 1"},
           {"0 1\n2\n", "line 2:", "the first edge has 2"},
           {"0 1 5\n1 2\n", "line 2:", "the first edge has 3"},
           {"0,1,5,1289241911\n", "line 1:", ".pattern"},
           {"0,1,12.5%\n", "line 1:", "'12.5%' is not a number"},
           {"0,1,#N/A\n", "line 1:", "column 3 is '#N/A'"},
           {"source,target\n5,6\n#N/A,7\n", "line 3:", "column 1 ('source') is '#N/A'"},
           {"#REF!\t7\n5\t6\n", "line 1:", "'#REF!'"},
           {"source,target\n5,6\n#####,7\n", "line 3:", "'#####'"},
           {"source,target\n5,6\n,7\n", "line 3:", "('source') is empty"},
           {"x,7\n5,6\n", "line 1:", "'x'"},
           {"source,target,weight\n5,6,\n6,7,\n", "line 2:", "column 3 ('weight') is empty"},
           {"source,target,weight\n5,6,NA\n", "line 2:", "column 3 ('weight')"},
           {"source,target,cost,length\n5,6,1,2\n", "line 1:", ".weight_column"},
           {"номер,от,до\n0,5,6\n1,6,7\n", "line 1:", ".source_column"},
           {"id,friend,rank\n4,5,6\n", "line 1:", ".source_column"},
           {"编号,起点,终点\n10,5,6\n20,6,7\n", "line 1:", ".source_column"},
           {"x,y,z\n5,6,1\n6,7,1\n", "line 1:", ".source_column"},
           {"person_a,person_b,start,end\n5,6,10,20\n", "line 1:", ".source_column"},
           {"source,from_bank,to_bank\n1,5,6\n", "line 1:", ".source_column"},
           {"source,target,bid\n5,6,2\n", "line 1:", ".weight_column"},
           {"source,target,travel_time\n5,6,2\n", "line 1:", ".weight_column"},
           {"source,target,when\n5,6,1289241911\n", "line 1:", ".weight_column"},
           {"source,target,p,q\n5,6,0.5,2\n", "line 1:", ".weight_column"},
           {"5,6,2024-01-02\n", "line 1:", ".pattern"},
           {"5 6 NaN\n", "line 1:", "'NaN' is not a number"},
           {"5\t6\t\t100\n6\t7\t2\t\n", "line 1:", "4 items"},
           {"5\t6\n#####\t7\n", "line 2:", "'#####'"},
           {"5\t6\n#Н/Д\t7\n", "line 2:", "spreadsheet's error"},
           {"#####,6\n6,7\n", "line 1:", "'#####'"},
           {"source,target,weight\n5,6,1\n#####,7,\n", "line 3:", "'#####'"},
           {"NA,NA\n6,7\n", "line 1:", "'NA'"},
           {"source target\n0 1 5\n1 2 7\n", "line 1:", "2 headings above 3 columns"},
           {"v,w\n4,5\n", "line 1:", ".source_column"},
           {"source,weight\n4,5\n", "line 1:", ".source_column"},
           {"from to\n5 6 2\n", "line 1:", "2 headings above 3 columns"},
           {"0,1,\"1,250\"\n", "line 1:", "decimal comma or a thousands separator"},
           {"0;1;0,5\n1;2;0.5\n", "line 2:", "both decimal commas and points"},
           {"0,1\n\"1,2\n", "line 2:", "not closed"},
           {"0 -1\n", "line 1:", "negative"},
           {"0 1.5\n", "line 1:", "not a whole number"},
           {"ann bob\nbob cy\n", "line 1:", ".node_names"},
           {"0 116374117927631468606\n", "line 1:", "64 bits"},
           {"%%MatrixMarket matrix coordinate real general\n2 2 1\n",
            "line 1:", "Matrix Market"}}) {
    CAPTURE(bad.text);
    test::check_throws<sd::ParseError>([&] { edges_of(bad.text); }, {"g.txt", bad.line, bad.cause});
  }
  test::check_throws<sd::ParseError>([] { edges_of("5\t6\t1\n6\t\t2\n", {.pattern = true}); },
                                     {"line 2:", "column 2 is empty"});
  test::check_throws<sd::ParseError>([] { edges_of<sd::Matrix<int>>("0 1 0.5\n"); }, {"integers"});
}
