# Common words, which with the other lexicons tell English from other languages in the Latin alphabet.
english: >-
  the of and with is are was were there in at to for from this that these which or not be been has have had on by as an it its
  left right within without no normal abnormal unremarkable intact clear negative stable unchanged acute mild large small size
  study scan findings evidence seen noted tear fracture effusion thick thin ring rim well poorly defined margin border
  surrounding heterogeneous irregular grade low high change changes limits limited soft tissue wall fluid space appearance
  will can should also both all any than then after before about approximately up out off down per please see
foreign: >-
  el la los las del que con sin una por para se y en izquierd izquierda izquierdo derecha derecho hay lóbulo
  le les des du une est sont avec sans dans pas et au aux gauche droite droit de
  der die das und ist sind mit ohne kein keine ein eine einer im links rechts nicht von zur
  il di della nel nella che senza sinistra sinistro destra destro não com sem uma em da dos esquerdo esquerda direito direita
  het een van geen zijn och och med utan ingen ikke ve ile bir dan yang tidak pada nie jest się bez
# Traditional characters, each followed by the simplified one that the lexicons use.
traditional: >-
  腦脑 腫肿 塊块 佔占 變变 團团 體体 結结 節节 異异 號号 雜杂 長长 膠胶 質质 細细 轉转 經经 聽听 顱颅 樣样 脈脉 絡络 叢丛 狀状
  強强 無无 見见 顯显 壞坏 應应 壓压 潤润 脹胀 線线 構构 輕轻 側侧 對对 過过 彌弥 擴扩 鈣钙 實实 積积 統统 張张 縮缩 軟软 鬆松
  網网 膿脓 蟲虫 發发 綿绵 動动 靜静 偽伪 閉闭 斷断 暢畅 狹狭 損损 夾夹 層层 纖纤 開开 術术 後后 區区 殘残 療疗 復复 檢检
  內内 頭头 軸轴 額额 葉叶 頂顶 顳颞 島岛 馬马 圓圆 圍围 幹干 橋桥 鐮镰 溝沟 頸颈 環环 竇窦 總总 縱纵 臟脏 腎肾 關关 雙双 兩两
  於于 鄰邻 遠远 與与 並并 徑径 範范 沒没 現现 認认 慮虑 傾倾 為为 議议 擬拟 診诊 陳陈 舊旧 餘余 誤误 臨临 資资 訴诉 請请
  掃扫 學学 論论 補补 報报 說说 審审 醫医 師师 簽签 時时 齡龄 別别 歲岁 確确 電电 話话 約约 邊边 釐厘 較较 條条 則则
