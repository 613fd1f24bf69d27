<?xml version='1.0' encoding='utf-8'?>
<hierarchy density="320">
  <node class="android.widget.FrameLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="false" bounds="[0,0][720,1280]">
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="com.example.market:id/toolbar" text="" content-desc="" clickable="false" bounds="[0,48][720,160]">
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="" text="" content-desc="Open menu" clickable="true" bounds="[8,56][104,152]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="" text="Fresh Market" content-desc="" clickable="false" bounds="[144,77][380,131]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="" text="" content-desc="Search" clickable="true" bounds="[432,56][528,152]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/action_b" text="" content-desc="" clickable="true" bounds="[528,56][624,152]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/action_c" text="" content-desc="" clickable="true" bounds="[624,56][720,152]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="true" bounds="[0,160][240,256]">
      <node class="android.widget.TextView" package="com.example.market" resource-id="" text="FRUIT" content-desc="" clickable="false" bounds="[82,189][158,227]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="true" bounds="[240,160][480,256]">
      <node class="android.widget.TextView" package="com.example.market" resource-id="" text="VEGETABLES" content-desc="" clickable="false" bounds="[276,189][445,227]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="true" bounds="[480,160][720,256]">
      <node class="android.widget.TextView" package="com.example.market" resource-id="" text="BAKERY" content-desc="" clickable="false" bounds="[548,189][652,227]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="com.example.market:id/row" text="" content-desc="" clickable="true" bounds="[0,272][720,424]">
      <node class="android.widget.ImageView" package="com.example.market" resource-id="com.example.market:id/photo" text="" content-desc="" clickable="false" bounds="[32,292][144,404]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/name" text="Apples" content-desc="" clickable="false" bounds="[176,304][274,348]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/price" text="$2.40 a kilo" content-desc="" clickable="false" bounds="[176,353][319,391]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/mark" text="" content-desc="" clickable="true" bounds="[608,300][704,396]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="com.example.market:id/row" text="" content-desc="" clickable="true" bounds="[0,424][720,576]">
      <node class="android.widget.ImageView" package="com.example.market" resource-id="com.example.market:id/photo" text="" content-desc="" clickable="false" bounds="[32,444][144,556]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/name" text="Cherries" content-desc="" clickable="false" bounds="[176,456][294,500]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/price" text="$6.90 a box" content-desc="" clickable="false" bounds="[176,505][321,543]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/mark" text="" content-desc="" clickable="true" bounds="[608,452][704,548]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="com.example.market:id/row" text="" content-desc="" clickable="true" bounds="[0,576][720,728]">
      <node class="android.widget.ImageView" package="com.example.market" resource-id="com.example.market:id/photo" text="" content-desc="" clickable="false" bounds="[32,596][144,708]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/name" text="Grapes" content-desc="" clickable="false" bounds="[176,608][277,652]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/price" text="$3.10 a bunch" content-desc="" clickable="false" bounds="[176,657][352,695]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/mark" text="" content-desc="" clickable="true" bounds="[608,604][704,700]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="com.example.market:id/row" text="" content-desc="" clickable="true" bounds="[0,728][720,880]">
      <node class="android.widget.ImageView" package="com.example.market" resource-id="com.example.market:id/photo" text="" content-desc="" clickable="false" bounds="[32,748][144,860]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/name" text="Pineapple" content-desc="" clickable="false" bounds="[176,760][317,804]" />
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/price" text="$2.80 each" content-desc="" clickable="false" bounds="[176,809][313,847]" />
      <node class="android.widget.ImageButton" package="com.example.market" resource-id="com.example.market:id/mark" text="" content-desc="" clickable="true" bounds="[608,756][704,852]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="false" bounds="[0,892][720,996]">
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/title" text="Daily deals" content-desc="" clickable="false" bounds="[32,922][186,966]" />
      <node class="android.widget.Switch" package="com.example.market" resource-id="com.example.market:id/toggle" text="" content-desc="" clickable="true" bounds="[600,896][696,992]" />
    </node>
    <node class="android.widget.LinearLayout" package="com.example.market" resource-id="" text="" content-desc="" clickable="false" bounds="[0,996][720,1100]">
      <node class="android.widget.TextView" package="com.example.market" resource-id="com.example.market:id/title" text="Home delivery" content-desc="" clickable="false" bounds="[32,1026][235,1070]" />
      <node class="android.widget.Switch" package="com.example.market" resource-id="com.example.market:id/toggle" text="" content-desc="" clickable="true" bounds="[600,1000][696,1096]" />
    </node>
    <node class="android.widget.Button" package="com.example.market" resource-id="com.example.market:id/checkout" text="CHECKOUT" content-desc="" clickable="true" bounds="[32,1132][688,1232]" />
  </node>
</hierarchy>