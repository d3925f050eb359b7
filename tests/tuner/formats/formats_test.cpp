#include <fmt/format.h>

#include "support/files.hpp"
#include "tests/common/arrays.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/image.hpp"
#include "tuner/formats/light_curve.hpp"

namespace tilesmith::test {
namespace {

using namespace std::string_literals;

Reporter silent;

std::string sample(const std::string& name) {
  return source_path("tests/tuner/formats/data/" + name);
}

LightCurve curve_of(const std::string& text, const std::string& columns = "",
                    const std::string& where = "") {
  return read_light_curve(Sandbox().write("curve.csv", text), columns, where, silent);
}

Image image_of(const std::string& path) { return read_image(path, silent); }

Array numbers_of(const std::string& text) { return read_numbers(Sandbox().write("taps", text)); }

TEST_SUITE_BEGIN("formats");

TEST_CASE("images are read as their samples, and colour as its luma") {
  const Image deep = image_of(sample("grey16.png"));
  CHECK(deep.pixels.shape == Shape{2, 3});
  CHECK(deep.white == 65535);
  CHECK(deep.pixels.reals() == Reals{0, 1, 256, 258, 40000, 65535});
  CHECK(image_of(sample("rgba.png")).pixels.reals() == Reals{0.299F * 100, 7});
  CHECK(image_of(sample("palette.png")).pixels.reals() == Reals{9, 0.587F * 200});

  const Sandbox sandbox;
  const auto pixels = [&](const std::string& bytes) {
    return image_of(sandbox.write("image", bytes)).pixels.reals();
  };
  CHECK(pixels("P5\n# a comment\n2 1\n255\n\n\xFF") == Reals{10, 255});
  CHECK(pixels("P5 2 1 1023\n\1\2\0\3"s) == Reals{258, 3});
  CHECK(pixels("P2\r\n2 1\r\n9\r\n4 9\r\n") == Reals{4, 9});
  CHECK(pixels("P2\n2 1\n255\n4 19") == Reals{4, 19});
  CHECK(pixels("P3 1 1 255 0 0 100") == Reals{0.114F * 100});
  CHECK(pixels("P6 1 1 255\n\0\0\x64"s) == Reals{0.114F * 100});
}

TEST_CASE("images are written rounded and clipped, in 8 and 16 bits") {
  const Sandbox sandbox;
  const std::string path = sandbox.path("image");
  const Reals values{-3, 0.6, 1.4, 258, 7e4, NAN};
  write_rows(path, pgm_writer(1023, 1, silent), "f32", 2, values);
  CHECK(sandbox.read("image") == "P5\n3 2\n1023\n\0\0\0\1\0\1\1\2\3\xFF\0\0"s);
  write_rows(path, png_writer(255, 1, silent), "f32", 2, values);
  CHECK(image_of(path).pixels.reals() == Reals{0, 1, 1, 255, 255, 0});
  write_rows(path, png_writer(65535, 2, silent), "f32", 2, values);
  CHECK(image_of(path).pixels.reals() == Reals{0, 1, 3, 516, 65535, 0});
}

TEST_CASE("a damaged image is refused with its cause") {
  const Sandbox sandbox;
  const auto refusal = [&](const std::string& bytes) {
    return refusal_of([&] { image_of(sandbox.write("image", bytes)); });
  };
  std::string png = read_file(sample("grey16.png"));
  for (std::size_t size = 4; size < png.size(); ++size)
    CHECK_CONTAINS(refusal(png.substr(0, size)), "cut short");
  png[png.find("IHDR") + 7] ^= 1;
  CHECK_CONTAINS(refusal(png), "CRC");
  CHECK_CONTAINS(refusal(read_file(sample("boastful.png"))), "cut short");
  CHECK_CONTAINS(refusal("P5 99999 99999 255\nabc"), "cut short");
  CHECK_CONTAINS(refusal("P5 2 2 255\nabc"), "End of file");
  CHECK_CONTAINS(refusal("P2 2 1 9\n4"), "EOF");
  CHECK_CONTAINS(refusal("P2 2 1 9\n4 10\n"), "maxval");
  CHECK_CONTAINS(refusal("\xFF\xD8\xFF"), "no PNG, PGM or .npy");
}

TEST_CASE("a light curve reads the same however it was saved") {
  for (const std::string text : {
           "2459000.123456,-1.5\n2459001.5,2",
           "\xEF\xBB\xBFtime,flux\r\n2459000.123456,-1.5\r\n\r\n2459001.5,2\r\n,\r\n",
           "# mag HJD err\n  -1.5   2459000.123456  0.1\n   2 2.4590015D+06 0.1  # cloudy\n",
           "# mag time\n# (mag) (d)\n-1.5 2459000.123456\n2 2459001.5\n",
           "# Flux versus time\n2459000.123456 -1.5 0.1\n2459001.5 2 0.1\n",
           "# err time flux\n0.1,2459000.123456,-1.5\n0.1,2459001.5,2\n",
           "rjd\tvrad\tsvrad\n---\t----\t-----\n2459000.123456\t-1.5\t1\n2459001.5\t2\t1\n",
           "|time|flux\n0|2459000.123456|-1.5\n1|2459001.5|2\n",
           "time,flux,flags\n2459000.123456,-1.5,a|b\n2459001.5,2,a|c\n",
           "time|flux\n2459000.123456|-1.5\n2459001.5|2\n",
           "| band | mag | t |\n|:---|---|---|\n| z g | -1.5 | 2459000.123456 |\n| |2|2459001.5|\n",
           "=== ===\nZeit Fluss\n=== ===\n2459000.123456 -1.5\n2459001.5 2\n=== ===\n",
           "Zeit;Fluss;\n2459000,123456;-1,5;\n2459001,5;+2;\n",
           "KIC 123, quarter 4\nExposure,30\n\nBJD,Flux\nd,e/s\n2459000.123456,-1.5\n2459001.5,2\n",
           ",flux_err,Flux (e/s),\"Time, BJD\"\n0,1,-1.5,2459000.123456\n1,1,2,\"2459001.5\"\n",
           "t\ty\n2459000.123456\t\u22121.5\n2459000.5\tNaN\n2459000.7\t\nt\ty\n2459001.5\t2\n",
       }) {
    CAPTURE(text);
    const LightCurve curve = curve_of(text);
    CHECK(curve.times == Reals{2459000.123456, 2459001.5});
    CHECK(curve.values == Reals{-1.5, 2});
  }
  CHECK(curve_of("time,sap_flux,pdcsap_flux\n1,2,3\n", "1,PDCSAP_FLUX").values == Reals{3});
}

TEST_CASE("a light curve reads the same whatever an archive puts around the samples") {
  for (const std::string text : {
           "star,time,flux\nM 31,1.5,7\nM 31,2.5,8\n",
           "star;time;flux\nStar #3;1,5;7\nStar #3;2,5;8\n",
           "star\ttime\tflux\nHD 12\t1.5\t7\nHD 12\t2\t\nHD 12\t2.5\t8\n",
           "id time flux err\n\"\" 1.5 7 1\na 2 \"\" 1\n\"a b\" 2.5 8 1\n",
           "note,t,mag\n8\" lens,1.5,7\n\"8\\\" lens, dew\",2.5,8\n",
           "t,mag,note\n1.5,7,\"seeing 2\\\"\"\n2.5,8,\"seeing 3\"\"\"\n",
           "t,mag,note\n1.5,7,\"dew,\n\nthen cloud\"\n2.5,8,\n",
           "t,mag,err,note\n1.5,7\n2.5,8,0.1\n",
           "mag   t   note\n7   1.5\n8   2.5   dew\n",
           "t mag note\n1.5 7 8\" lens with dew\n2.5 8",
           "1.5 7\n2.5 8 dew\n",
           "t,mag\n1,>9\n1.5,7\n2,< 9.5\n2.5,8\n",
           "t,l_mag,mag\n1.5,,7\n2,>,9\n2.5,,8\n",
           "Date,2024-01-02\nt,mag,band\ndays,mag,\n1.5,7,V\n2.5,8,V\n",
           "# Columns: mag (V) time (d) note\n7 1.5\n8 2.5 dew\n",
           "Our time flux table\nmag time\n7 1.5\n8 2.5\n",
           "Julian Date Magnitude\n1.5 7\n2.5 8\n",
           "###MJD mag F\n1.5 7 o\n2.5 8 o\n",
           " index, mag, jd\n#\n 0 7 1.5\n 1 8 2.5\n",
           "ID  Flux (e/s)  Time (d)\n1 7 1.5\n2 8 2.5\n",
           "\"mag\" \"time\"\n\"1\" 7 1.5\n\"2\" 8 2.5\n",
           "Star 12 quarter 4\n1.5 7\n2.5 8\n",
           "My star\n1.5 7 0.1\n2.5 8 0.1\n",
           "t mag\n1,5 7,0\n2,5 8,0\n",
           "# Time is heliocentric JD\n1.5 7 0.1\n2.5 8 0.1\n",
           "series,time,flux,2\n1,1.5,7,0\n1,2.5,8,0\n",
           "1.5, 7\n2.5, 8\n",
       }) {
    CAPTURE(text);
    const LightCurve curve = curve_of(text);
    CHECK(curve.times == Reals{1.5, 2.5});
    CHECK(curve.values == Reals{7, 8});
  }
}

TEST_CASE("a table of several bands is refused until a condition selects rows") {
  const std::string table = "t,mag,Mag Err,Filter\n1,5,0.1,g\n2,6,0.3,r\n3,7,,r\n4,8,0.1,r\n";
  const auto refusal = [](const std::string& text, const std::string& where = "") {
    return refusal_of([&] { curve_of(text, "", where); });
  };
  CHECK_CONTAINS(refusal(table), "curve.csv:3: the table mixes the bands 'g' and 'r'");
  CHECK_CONTAINS(refusal(table, "t < 9"), "--where \"filter == 'g'\"");
  CHECK_CONTAINS(refusal("t,mag,fid\n1,5,1\n2,6,2\n"), "--where \"fid == 1\"");
  CHECK_CONTAINS(refusal("1 5 g\n2 6 r\n"), "--where \"column3 == 'g'\"");
  CHECK_CONTAINS(refusal("###MJD mag F\n1 5 o\n2 6 c\n"), "--where \"f == 'o'\"");
  CHECK_CONTAINS(refusal("HJD,Vmag,mag,band\ndays,mag,mag,-\n1,5,5,g\n2,6,6,r\n"),
                 "mixes the bands");
  CHECK_CONTAINS(refusal(table, "filter == 'i'"), "no row has filter == 'i'");
  CHECK_CONTAINS(refusal(table, "filtre == 'r'"), "did you mean 'filter'");
  CHECK(curve_of(table, "", "Filter == 'r'").values == Reals{6, 7, 8});
  CHECK(curve_of(table, "", "filter in ['g', 'r'] and mag_err < 0.2").values == Reals{5, 8});
  CHECK(curve_of("1 5 g\n2 6 r\n", "", "column3 == 'r'").values == Reals{6});
}

TEST_CASE("a table of several objects is refused until a condition selects one") {
  const auto refusal = [](const std::string& text) { return refusal_of([&] { curve_of(text); }); };
  const std::string table = "Star,t,mag\nM 31,1,5\nM 33,1,9\nM 31,2,6\n";
  CHECK_CONTAINS(refusal(table), "curve.csv:4: the table mixes the objects 'M 31' and 'M 33'");
  CHECK_CONTAINS(refusal("oid,t,mag\n7,1,5\n8,1,9\n8,2,6\n"), "--where \"oid == 7\"");
  CHECK(curve_of(table, "", "star == 'M 31'").values == Reals{5, 6});
  CHECK(curve_of("id,t,mag\n7,1,5\n8,2,9\n9,3,6\n").values == Reals{5, 9, 6});
}

TEST_CASE("with no header, the first column is not the time if another looks more like it") {
  // The cells are a row's number, its time and its value.
  const auto table = [](const std::string& row) {
    std::string text;
    for (int i = 0; i < 12; ++i)
      text += fmt::format(fmt::runtime(row), i, 1.5 * i, i * 7 % 5 + 0.5);
    return text;
  };
  const auto refusal = [&](const char* row) { return refusal_of([&] { curve_of(table(row)); }); };
  for (const char* row : {"{0} {1} {2}\n", "{2} {1}\n", "31 {1} {2}\n"})
    CHECK_CONTAINS(refusal(row), "column 2 ascends as times do");
  CHECK_CONTAINS(refusal("{0} {2} {1}\n"), "column 3 ascends as times do");
  CHECK(curve_of(table("{0} {1} {2}\n"), "2,3").times[1] == 1.5);
  for (const char* row : {"{1} {2} 0.1\n", "{1} {2} {0}\n", "{1} {0}\n"})
    CHECK(curve_of(table(row)).times[1] == 1.5);

  const Sandbox sandbox;
  Reals numbers;
  for (int i = 0; i < 12; ++i) numbers.insert(numbers.end(), {i % 5 + 0.5, 1.5 * i});
  save_npy(sandbox.path("curve.npy"), "f64", {12, 2}, numbers);
  CHECK_CONTAINS(refusal_of([&] { read_light_curve(sandbox.path("curve.npy"), "", "", silent); }),
                 "column 2 ascends as times do");
}

TEST_CASE("with no header and a third column of numbers, the first must look like times") {
  // The cells are a row's number, two numbers in no order, and a number that descends.
  const auto table = [](const std::string& row) {
    std::string text;
    for (int i = 0; i < 12; ++i)
      text += fmt::format(fmt::runtime(row), i, i * 5 % 12 + 0.5, i * 7 % 12 + 0.25, 99.5 - i);
    return text;
  };
  const auto refusal = [&](const char* row) { return refusal_of([&] { curve_of(table(row)); }); };
  CHECK_CONTAINS(refusal("{2} {1} 0.1\n"), "column 1 is not sorted");
  CHECK_CONTAINS(refusal("31 {1} {2}\n"), "column 1 mostly repeats");
  CHECK_CONTAINS(refusal("{0} {1} {2}\n"), "column 1 may number the rows");
  CHECK(curve_of(table("{2} {1} 0.1\n"), "2,1").times[1] == 5.5);
  for (const char* row : {"{1} {2}\n", "{1} {2} dew\n", "{3} {2} 0.1\n", "{0} {2}\n"})
    CHECK(curve_of(table(row)).values[1] == 7.25);
  CHECK(curve_of("t y err\n" + table("{1} {2} 0.1\n")).times[1] == 5.5);

  const Sandbox sandbox;
  save_npy(sandbox.path("curve.npy"), "f64", {3, 3}, {5, 2, 1, 7, 1, 1, 6, 3, 1});
  CHECK_CONTAINS(refusal_of([&] { read_light_curve(sandbox.path("curve.npy"), "", "", silent); }),
                 "column 1 is not sorted");
}

TEST_CASE("times that start again where a column changes are several curves") {
  const auto table = [](auto time, auto label) {
    std::string text;
    for (int i = 0; i < 24; ++i)
      text += fmt::format("{} {} 0.{} {}\n", time(i) + 0.5, i * 7 % 5, i * 5 % 24 + 10, label(i));
    return text;
  };
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] { curve_of(text, "1,2"); });
  };
  const auto half = [](int i) { return i / 12; };
  const auto parity = [](int i) { return i % 2; };
  const std::string blocks = table([](int i) { return i % 12; }, half);
  CHECK_CONTAINS(refusal(blocks), "--where \"column4 == 1\"");
  CHECK_CONTAINS(refusal("t y err chip\n" + blocks), "--where \"chip == 1\"");
  CHECK_CONTAINS(refusal(table([](int i) { return -(i % 12); }, half)), "where column4 changes");
  CHECK_CONTAINS(refusal(table([](int i) { return i / 2; }, parity)), "where column4 changes");
  CHECK(curve_of(blocks, "", "column4 == 1").times.size() == 12);
  CHECK(curve_of(blocks, "1,2", "column4 >= 0").times.size() == 24);
  const auto swapped = [](int i) { return i == 3 || i == 4 ? 7 - i : i % 12; };
  CHECK_CONTAINS(refusal(table(swapped, half)), "where column4 changes");
  const std::string both =
      table([](int i) { return i % 12; }, [](int i) { return i < 12 ? "0.02 7" : "0.05 9"; });
  for (const char* name : {"mag_err", "airmass"}) {
    const std::string text = fmt::format("t y sky {} chip\n{}", name, both);
    CHECK_CONTAINS(refusal_of([&] { curve_of(text, "", name + std::string(" < 1")); }),
                   "where chip changes");
  }
  CHECK(curve_of("t y sky mag_err chip\n" + both, "", "chip > 0").times.size() == 24);
  // One star's seasons, out of order or with a time in common.
  CHECK(curve_of(table([](int i) { return (i + 12) % 24; }, half), "1,2").times.size() == 24);
  CHECK(curve_of(table([](int i) { return i - i / 12; }, half), "1,2").times.size() == 24);
  // A column with very many values is judged by the first of them.
  std::string many;
  for (int i = 0; i < 8000; ++i) many += fmt::format("{}.5 {} {}\n", i % 4, i % 7, i / 4);
  CHECK_CONTAINS(refusal(many), "--where \"column3 == 1024\"");
  // A flag beside times that are sorted, shuffled, or sorted but for one.
  CHECK(curve_of(table([](int i) { return i; }, half)).times.size() == 24);
  CHECK(curve_of(table([](int i) { return i * 7 % 24; }, half), "1,2").times.size() == 24);
  CHECK(curve_of(table([](int i) { return i % 23; }, parity), "1,2").times.size() == 24);

  const Sandbox sandbox;
  save_npy(sandbox.path("curve.npy"), "f64", {6, 3},
           {1, 5, 7, 2, 4, 7, 3, 6, 7, 1, 9, 8, 2, 8, 8, 3, 9, 8});
  CHECK_CONTAINS(refusal_of([&] { read_light_curve(sandbox.path("curve.npy"), "", "", silent); }),
                 "where column3 changes");
}

TEST_CASE("a value that may mark a missing one is refused until a condition decides") {
  const auto refusal = [](const std::string& text) { return refusal_of([&] { curve_of(text); }); };
  const std::string table = "t,mag\n1,14\n2,99.990\n3,15\n";
  CHECK_CONTAINS(refusal(table), "--where \"mag < 99\"");
  CHECK_CONTAINS(refusal("1,1400\n2,-999\n3,1500\n"), "--where \"column2 > -999\"");
  CHECK(curve_of(table, "", "mag < 99").values == Reals{14, 15});
  CHECK(curve_of(table, "", "mag < 100").values == Reals{14, 99.99, 15});
  CHECK(curve_of("t,flux\n1,101\n2,99.99\n3,100\n").values == Reals{101, 99.99, 100});
}

TEST_CASE("an IPAC table has its cells under its names, and its own marks for missing ones") {
  const std::string header =
      "\\STAR_ID = \"KIC 1\"\r\n\\ A 5\" aperture, #3\r\n"
      "| band |--flux--|    mjd |\r\n"
      "| char |   real | double |\r\n"
      "|      |    e/s |      d |\r\n"
      "| null |   -999 |   null |\r\n";
  const std::string table = header +
                            "   z g     -1.5  59000.5  \r\n"
                            "   z r     -999  59001.5\r\n"
                            "              2  59002.5\r\n";
  CHECK(curve_of(table).times == Reals{59000.5, 59002.5});
  CHECK(curve_of(table + table, "mjd,flux").values == Reals{-1.5, 2, -1.5, 2});
  CHECK(curve_of("| a | b |\n  1   2").values == Reals{2});
  const auto refusal = [&](const char* row) { return refusal_of([&] { curve_of(table + row); }); };
  CHECK_CONTAINS(refusal("   z g     -1."), "curve.csv:10: the row has 2 cell(s)");
  CHECK_CONTAINS(refusal("   z g     -1.5 59003.5"), "the bar in position 17");
  CHECK_CONTAINS(refusal("   z g     -1.5  59003.5   7"), "the bar in position 26");
}

TEST_CASE("a light curve that is damaged or ambiguous is refused with its cause") {
  const auto refusal = [](const std::string& text, const std::string& columns = "") {
    return refusal_of([&] { curve_of(text, columns); });
  };
  CHECK_CONTAINS(refusal("time,flux\n1,2\n3,4\n5"), "curve.csv:4: the row has 1 cell(s)");
  CHECK_CONTAINS(refusal("time,flux\n1,2\n3,5,4,5\n"), "curve.csv:3: the row has 4 cell(s)");
  CHECK_CONTAINS(refusal("1,2,\n3,4,5,6\n"), "curve.csv:2: the row has 4 cell(s)");
  CHECK_CONTAINS(refusal("1,oops\n2,3\n"), "curve.csv:1: the value is 'oops'");
  CHECK_CONTAINS(refusal("date,flux\n2024-01-02,3\n"), "the time is '2024-01-02'");
  CHECK_CONTAINS(refusal("date,flux\n1/2,3\n"), "the time is '1/2'");
  CHECK_CONTAINS(refusal("time\tflux\n1\t2,500\n"), "the value is '2,500'");
  CHECK_CONTAINS(refusal(",0,1\n0,2.5,3\n1,3.5,4\n"), "--columns");
  CHECK_CONTAINS(refusal("flux,phase\n1,2\n"), "--columns");
  CHECK_CONTAINS(refusal("time,flux,mag\n1,2,3\n"), "--columns");
  CHECK_CONTAINS(refusal("time,flux\n1,2\n", "time,flx"), "did you mean 'flux'");
  CHECK_CONTAINS(refusal("time,flux\n1,nan\n"), "no sample");
  CHECK_CONTAINS(refusal("time,flux\n"), "no row has a number");
  CHECK_CONTAINS(refusal("1 2 3 4\n5 6 7 8\n"), "expected a row for each sample");
  CHECK_CONTAINS(refusal("1\n2\n"), "found one");
  CHECK_CONTAINS(refusal("# id a b\n1 2 3\n"), "which of id, a, b");
  CHECK_CONTAINS(refusal("id,t,y\na,1,2\nTotal,1,2\n"), "a row of totals");
  CHECK_CONTAINS(refusal("0,1\n2.5,3\n"), "may be data, or the header");
  CHECK_CONTAINS(refusal("SIMPLE  =                    T"), "FITS");
  CHECK_CONTAINS(refusal("t  flux  err\n1  2     0.1\n3        0.1\n"), "write nan for a missing");
  CHECK_CONTAINS(refusal("t,flux,err\n1,2.25,0.1\n3,2."), "if the file is whole");
  CHECK_CONTAINS(refusal("t,y,note\n1,2,\"\n3,4,\"\n"), "curve.csv:2: a quote is not closed");
  CHECK_CONTAINS(refusal("star t y note\nHD 12 1 2 dew\n"), "one name for each of the 5");
  CHECK_CONTAINS(refusal("# id Julian Date mag\n1 2 3\n"), "one name for each of the 3 columns");
  CHECK_CONTAINS(refusal("Mag Julian Date\n1 2\n"), "one name for each of the 2 columns");
  CHECK_CONTAINS(refusal("time,flux_bkg,sap_flux\n1,2,3\n"), "--columns");
  CHECK_CONTAINS(refusal("1.5x,7\n2.5,8\n"), "curve.csv:1: the time is '1.5x'");
  CHECK_CONTAINS(refusal("Julian Date Mag Error\n1 2 3\n"), "--columns");
  CHECK_CONTAINS(refusal("t,y,y\n1,2,3\n", "t,y"), "no single column is named 'y'");
}

TEST_CASE("the reporter hears which columns were taken, and what was left out") {
  struct : Reporter {
    std::string lines;
    void warn(const std::string& line) override { lines += line + "\n"; }
  } heard;
  read_light_curve(Sandbox().write("curve.csv", "mag,JD\nmag,d\n7,1\n>9,2\n"), "", "", heard);
  CHECK_CONTAINS(heard.lines, "times from 'JD' and the values from 'mag', from line 3 on");
  CHECK_CONTAINS(heard.lines, "leaving out 1 of 2 samples");
}

TEST_CASE("taps are rows of numbers or fractions") {
  const Array taps = numbers_of("Sobel, scaled\n-1/8 0 .125\n-2.5e-1 0 1/4\n");
  CHECK(taps.shape == Shape{2, 3});
  CHECK(taps.reals() == Reals{-0.125, 0, 0.125, -0.25, 0, 0.25});
  for (const char* indexed :
       {",0,1\n0,5,6\n1,7,8\n", "\"\",\"V1\",\"V2\"\n\"1\",5,6\n\"2\",7,8\n"}) {
    CHECK(numbers_of(indexed).reals() == Reals{5, 6, 7, 8});
  }
  CHECK(numbers_of("\"V1\" \"V2\"\n\"1\" 5 6\n\"2\" 7 8\n").reals() == Reals{5, 6, 7, 8});
  CHECK(numbers_of("Gaussian of sigma 1\n1 2 1\n2 4 2\n").shape == Shape{2, 3});
  CHECK(numbers_of(",Sobel,\n1,0,-1\n2,0,-2\n").shape == Shape{2, 3});
  CHECK_CONTAINS(refusal_of([] { numbers_of("1 2\n3\n"); }), "taps:2: the row has 1 cell(s)");
  CHECK_CONTAINS(refusal_of([] { numbers_of("#REF!,2\n3,4\n"); }), "taps:1: a cell is '#REF!'");
  CHECK_CONTAINS(refusal_of([] { numbers_of("1 1/0\n"); }), "'1/0'; expected a finite number");
  CHECK_CONTAINS(refusal_of([] { numbers_of("0,1,2\n1,2,1\n"); }),
                 "taps:1: the row '0,1,2' may be data");
  CHECK(numbers_of("0.0,1,2\n1,2,1\n").shape == Shape{2, 3});
  CHECK(numbers_of("0,1,2\n").shape == Shape{1, 3});
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
