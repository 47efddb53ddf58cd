<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites name="pytest tests"><testsuite name="pytest"><testcase classname="tests.test_a" name="test_adds[1]" file="a.py"><failure message="no &amp; &#233;"><![CDATA[a.py:3: in x
E   assert 1 == 2]]></failure></testcase><testcase name="b"><skipped type="pytest.xfail"/></testcase><testcase name="m"><error message="collection failure"/></testcase></testsuite></testsuites>
